/* What the files of this folder share. */
#pragma once
#include <elfutils/libdw.h>

#include "base/u64map.h"
#include "object/dwarf/dwarf.h"
#include "object/elf/view.h"

/** A DW_TAG_subprogram with code, or a DW_TAG_inlined_subroutine in one. */
struct pd_scope {
	void *die;
	uint32_t parent; /* PD_NONE for a subprogram */
	uint32_t next;	 /* the next scope of the same subprogram, or PD_NONE */
	uint32_t depth;	 /* 0 for a subprogram */

	/* Filled in when its subprogram is first needed. */
	const struct pd_dwarf_function *function;
	uint32_t call_file, call_line, call_column, discriminator;
};

struct pd_subprogram {
	uint32_t first_scope, last_scope;
	uint32_t first_range, range_count;
	struct pd_intervals innermost; /* scopes by address */
	bool is_read;
};

struct pd_unit {
	Dwarf_Die die; /* once the scopes are read, that of the split unit if there is one */
	bool is_skeleton, has_scopes;
	uint64_t lines_offset;
	uint64_t base; /* of the ranges of a unit from a .dwp, whose skeleton libdw does not know */
	const char *directory;
	struct pd_line_table *lines; /* NULL until it is read */

	PD_VEC(struct pd_scope) scopes; /* in section order */
	PD_VEC(struct pd_subprogram) subprograms;
	struct pd_intervals ranges;	/* of the subprograms, in their order */
	struct pd_intervals by_address; /* subprograms */
};

struct pd_dwarf {
	struct pd_elf *elf;
	const struct pd_reporter *reporter;
	struct pd_elf_view view;
	Dwarf *handle;
	struct pd_package *package; /* NULL until a split unit is needed */
	uint32_t warnings;	    /* of damage, including those that were not shown */
	bool missed_split_unit, lacks_memory;

	PD_VEC(struct pd_unit) units;
	struct pd_intervals by_address; /* units */

	struct pd_line_input line_input;
	struct pd_reporter line_reporter; /* leads back to pd_dwarf_report */
	PD_VEC(struct pd_line_table *) tables;
	struct pd_u64map table_by_offset;
	struct pd_line_table no_lines;

	PD_VEC(const struct pd_dwarf_function *) functions;
	struct pd_u64map function_by_die;
	struct pd_arena arena;
	PD_VEC(struct pd_frame) frames;
};

/** Empty if the file lacks it. */
PD_MUST_USE struct pd_error *pd_dwarf_section(struct pd_elf *elf, const char *name,
					      struct pd_section *ret);
/** Gives these sections to libdw. `view` is to be deinitialised even after a failure. */
PD_MUST_USE struct pd_error *pd_dwarf_begin(const struct pd_elf *elf,
					    const struct pd_section *sections, size_t count,
					    struct pd_elf_view *view, Dwarf **ret);

/** libdw's last error, at an offset in a section or at `die`. */
PD_MUST_USE struct pd_error *pd_dwarf_error(const struct pd_elf *elf, const char *section,
					    uint64_t offset);
PD_MUST_USE struct pd_error *pd_dwarf_die_error(const struct pd_dwarf *dwarf, Dwarf_Die *die);

/** Appends the ranges of `die` that the linker kept, each with `value`. */
PD_MUST_USE struct pd_error *pd_dwarf_ranges(const struct pd_dwarf *dwarf,
					     const struct pd_unit *unit, Dwarf_Die *die,
					     uint32_t value, struct pd_intervals *ranges);

/** The unit, with its subprograms found and its scopes listed. */
struct pd_unit *pd_dwarf_scopes(struct pd_dwarf *dwarf, uint32_t index);
void pd_unit_drop_scopes(struct pd_unit *unit);
