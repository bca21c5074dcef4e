/*
 * What a listing or a look-up reads: all of a binary's probes and names or, where the file has a
 * sound index, only those that the question needs. Should the index fail, it is set aside with a
 * warning and the view becomes whole. Not for worker threads, though they may read the tables.
 */
#pragma once
#include "binary/binary.h"
#include "probes/index/records.h"

struct pd_probe_tables {
	/* These stay at their addresses while their contents are replaced. */
	struct pd_probes probes;
	struct pd_descriptors names;

	/* private */
	struct pd_binary *binary;
	struct pd_index *index; /* NULL once the view is whole */
	struct pd_record_excerpt records;
	struct pd_descriptors *some_names;
	struct pd_symbols *some_symbols, *around, *named;
	size_t symbol_searches;
};

/** With an index, it starts with the totals alone. `ret` may be deinitialised after a failure. */
PD_MUST_USE struct pd_error *pd_probe_tables_open(struct pd_binary *binary,
						  struct pd_probe_tables *ret);
void pd_probe_tables_deinit(struct pd_probe_tables *tables);

/** A whole view changes nothing in its binary, so threads may each have one. */
static inline bool pd_probe_tables_has_all(const struct pd_probe_tables *tables)
{
	return !tables->index;
}

PD_MUST_USE struct pd_error *pd_probe_tables_load_all(struct pd_probe_tables *tables);
/** Makes it hold at least what passes the filter, which may be NULL. */
PD_MUST_USE struct pd_error *pd_probe_tables_load_matching(struct pd_probe_tables *tables,
							   const struct pd_filter *filter);
/** As pd_probe_set_select. The view then has the set's names and, if asked, its symbols. */
PD_MUST_USE struct pd_error *pd_probe_tables_select(struct pd_probe_tables *tables,
						    struct pd_selection selection,
						    bool needs_symbols, struct pd_probe_set *set);

/* Symbols that answer for one address, or one name. Each is valid until that function's next call.
 */
PD_MUST_USE struct pd_error *pd_probe_tables_symbols_around(struct pd_probe_tables *tables,
							    uint64_t address,
							    const struct pd_symbols **ret);
PD_MUST_USE struct pd_error *pd_probe_tables_symbols_named(struct pd_probe_tables *tables,
							   uint64_t guid,
							   const struct pd_symbols **ret);

/** Whether a symbol or a descriptor has this GUID. It uses the index too. */
PD_MUST_USE struct pd_error *pd_binary_names_function(struct pd_binary *binary, uint64_t guid,
						      bool *ret);
