/* From a line of source to the addresses of its code. */
#pragma once
#include "object/dwarf/dwarf.h"
#include "probes/records/probe_set.h"

/** Zero-initialised is empty. It borrows from the DWARF. */
struct pd_source_lines {
	bool is_loaded;

	/* private */
	PD_VEC(struct pd_line_code) code; /* for each line row, sorted by file and line */
	PD_VEC(struct pd_bytes) paths;
	PD_VEC(struct pd_keyed) paths_by_name; /* their numbers, by the hash of the base name */
};

/** Reads every line table, unless that was done before. */
PD_MUST_USE struct pd_error *pd_source_lines_load(struct pd_source_lines *lines,
						  struct pd_dwarf *dwarf);
void pd_source_lines_deinit(struct pd_source_lines *lines);

/* In both of these, `source` is a path or its last components, such as "db/table.cc". */

bool pd_source_lines_has_file(const struct pd_source_lines *lines, struct pd_bytes source);
/** Replaces `ret` with the ascending address ranges of a line. A `column` of 0 stands for all. */
PD_MUST_USE struct pd_error *pd_source_lines_find(const struct pd_source_lines *lines,
						  struct pd_bytes source, uint64_t line,
						  uint64_t column, struct pd_ranges *ret);
