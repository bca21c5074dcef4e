/*
 * The probes, descriptors and symbols that a listing or a look-up reads. Without an index these are
 * all of the binary's. With one, they are only those that the current look-up or filter needs, in
 * the same structs, so callers need not know of the index. If the index turns out to be stale or
 * damaged, there is a warning and everything is loaded. Worker threads may read the tables, but
 * must not call these functions.
 */
#pragma once
#include "binary/indexing.h"
#include "probes/index/records.h"

struct pd_probe_tables {
	/* These stay at their addresses while their contents are replaced. */
	struct pd_probes probes;
	struct pd_descriptors names;

	struct pd_binary *binary;

	/* private */
	struct pd_index *index; /* NULL once everything is loaded */
	struct pd_record_excerpt records;
	struct pd_descriptors *some_names;
	/* The symbols that the loaded records and probes refer to. */
	struct pd_symbols *some_symbols;
	struct pd_symbols *around, *named; /* the last result of each search for symbols */
	size_t symbols_listed; /* how many symbols all searches in the index have found */
};

/**
 * Opens the tables of a binary. With an index, only the totals are loaded at first. `ret` may be
 * deinitialised even after a failure.
 */
PD_MUST_USE struct pd_error *pd_probe_tables_open(struct pd_binary *binary,
						  struct pd_probe_tables *ret);
void pd_probe_tables_deinit(struct pd_probe_tables *tables);

/**
 * Whether everything is loaded. Such tables no longer change their binary, so each thread can use
 * its own without a lock.
 */
static inline bool pd_probe_tables_has_all(const struct pd_probe_tables *tables)
{
	return !tables->index;
}

PD_MUST_USE struct pd_error *pd_probe_tables_load_all(struct pd_probe_tables *tables);
/** Loads at least the records that pass the filter, which may be NULL. */
PD_MUST_USE struct pd_error *pd_probe_tables_load_matching(struct pd_probe_tables *tables,
							   const struct pd_filter *filter);
/** Like pd_probe_set_select. It also loads the set's descriptors and, if asked, its symbols. */
PD_MUST_USE struct pd_error *pd_probe_tables_select(struct pd_probe_tables *tables,
						    struct pd_selection selection,
						    bool needs_symbols, struct pd_probe_set *set);

/** Like pd_probe_tables_select, but it loads neither descriptors nor symbols. */
PD_MUST_USE struct pd_error *pd_probe_tables_select_unnamed(struct pd_probe_tables *tables,
							    struct pd_selection selection,
							    struct pd_probe_set *set);

/**
 * These two give a symbol table that is complete enough for one address, or for one name. It is
 * valid until the next call of the same function.
 */
PD_MUST_USE struct pd_error *pd_probe_tables_symbols_around(struct pd_probe_tables *tables,
							    uint64_t address,
							    const struct pd_symbols **ret);
PD_MUST_USE struct pd_error *pd_probe_tables_symbols_named(struct pd_probe_tables *tables,
							   uint64_t guid,
							   const struct pd_symbols **ret);

/** Whether a symbol or a descriptor has this GUID. It asks the index, if there is one. */
PD_MUST_USE struct pd_error *pd_binary_names_function(struct pd_binary *binary, uint64_t guid,
						      bool *ret);
