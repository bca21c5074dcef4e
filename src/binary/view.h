/*
 * What a listing or a look-up reads: all of a binary's probes and names or, where the file has a
 * sound index, only those that the question needs. Should the index fail, it is set aside with a
 * warning and the view becomes whole. Not for worker threads, though they may read the tables.
 */
#pragma once
#include "binary/binary.h"
#include "probes/index/records.h"

struct pd_view {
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
PD_MUST_USE struct pd_error *pd_view_open(struct pd_binary *binary, struct pd_view *ret);
void pd_view_deinit(struct pd_view *view);

/** A whole view changes nothing in its binary, so threads may each have one. */
static inline bool pd_view_is_whole(const struct pd_view *view)
{
	return !view->index;
}

PD_MUST_USE struct pd_error *pd_view_make_whole(struct pd_view *view);
/** Makes it hold at least what passes the filter, which may be NULL. */
PD_MUST_USE struct pd_error *pd_view_cover(struct pd_view *view, const struct pd_filter *filter);
/** As pd_probe_set_select. The view then has the set's names and, if asked, its symbols. */
PD_MUST_USE struct pd_error *pd_view_select(struct pd_view *view, struct pd_selection selection,
					    bool needs_symbols, struct pd_probe_set *set);

/* Symbols that answer for one address, or one name. Each is valid until that function's next call.
 */
PD_MUST_USE struct pd_error *pd_view_symbols_around(struct pd_view *view, uint64_t address,
						    const struct pd_symbols **ret);
PD_MUST_USE struct pd_error *pd_view_symbols_named(struct pd_view *view, uint64_t guid,
						   const struct pd_symbols **ret);

/** Whether a symbol or a descriptor has this GUID. It uses the index too. */
PD_MUST_USE struct pd_error *pd_binary_names_function(struct pd_binary *binary, uint64_t guid,
						      bool *ret);
