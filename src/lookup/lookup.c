/*
 * Queries are answered in batches. One selection serves a whole batch, so a record that many
 * queries touch is decoded once, and the size of a batch bounds the probes in memory. A batch is
 * either successive queries that together cover at most BATCH_BYTES of code, or up to BATCH_WINDOWS
 * windows of one wide query, such as 0-ffffffff.
 */
#include "lookup/lookup.h"

#include <assert.h>

#define BATCH_BYTES ((uint64_t)2 << 20)
#define BATCH_WINDOWS 64

static bool is_wide(const struct pd_query *query)
{
	return query->kind == PD_QUERY_ALL && query->range.last - query->range.first >= BATCH_BYTES;
}

/* The probes of the sorted set that are in the range. One address has few, so those are counted. */
static struct pd_slice rows_in(const struct pd_probe_set *set, struct pd_range range)
{
	struct pd_slice rows = { pd_vec_count_below(&set->probes, range.first), 0 };
	if (range.first == range.last) {
		rows.end = rows.first;
		while (rows.end < set->probes.count &&
		       set->probes.items[rows.end].address == range.last)
			rows.end++;
		return rows;
	}
	rows.end = pd_vec_count_up_to(&set->probes, range.last);
	return rows;
}

static struct pd_error *add_result(struct pd_lookup *lookup, struct pd_range range)
{
	const struct pd_query_result result = {
		.query = &lookup->queries->items[lookup->next_query]
	};
	return pd_vec_push(&lookup->results, result) && pd_vec_push(&lookup->ranges, range)
		       ? NULL
		       : pd_no_memory();
}

static struct pd_error *add_narrow_queries(struct pd_lookup *lookup)
{
	for (uint64_t room = BATCH_BYTES; lookup->next_query < lookup->queries->count;
	     lookup->next_query++) {
		const struct pd_query *query = &lookup->queries->items[lookup->next_query];
		const uint64_t width =
			PD_MIN(query->range.last - query->range.first, BATCH_BYTES - 1);
		if (is_wide(query) || width >= room)
			break;
		room -= width + 1;
		PD_TRY(add_result(lookup, query->range));
	}
	return NULL;
}

static struct pd_error *add_part_of_wide_query(struct pd_lookup *lookup)
{
	const struct pd_range range = lookup->queries->items[lookup->next_query].range;
	const struct pd_ranges *windows = &lookup->windows;
	PD_TRY(pd_probe_tables_load_all(lookup->tables));
	if (!windows->count)
		PD_TRY(pd_probe_windows(&lookup->tables->probes, &lookup->windows));
	if (!lookup->is_within_query) {
		const size_t after = pd_vec_count_up_to(windows, range.first);
		lookup->next_window = after ? after - 1 : 0;
	}
	for (;; lookup->next_window++) {
		lookup->is_within_query = lookup->next_window < windows->count &&
					  windows->items[lookup->next_window].first <= range.last;
		if (!lookup->is_within_query || lookup->results.count == BATCH_WINDOWS)
			break;
		const struct pd_range window = windows->items[lookup->next_window];
		if (window.last >= range.first)
			PD_TRY(add_result(lookup,
					  (struct pd_range){ PD_MAX(window.first, range.first),
							     PD_MIN(window.last, range.last) }));
	}
	/* Every query has a result, even one that meets no window. */
	if (!lookup->results.count)
		PD_TRY(add_result(lookup, (struct pd_range){ range.first, range.first }));
	lookup->next_query += !lookup->is_within_query;
	return NULL;
}

static struct pd_error *select_probes(struct pd_lookup *lookup)
{
	PD_FREE_VEC struct pd_ranges merged = { 0 };
	if (!pd_vec_reserve(&merged, lookup->ranges.count))
		return pd_no_memory();
	pd_vec_each(range, &lookup->ranges)
		merged.items[merged.count++] = *range;
	PD_TRY(pd_ranges_merge(&merged));
	return pd_probe_tables_select(
		lookup->tables,
		(struct pd_selection){ merged.items, merged.count, lookup->filter, lookup->jobs },
		lookup->needs_symbols, &lookup->set);
}

struct pd_error *pd_lookup_next(struct pd_lookup *lookup)
{
	lookup->results.count = lookup->ranges.count = 0;
	if (lookup->next_query == lookup->queries->count)
		return NULL;
	PD_TRY(is_wide(&lookup->queries->items[lookup->next_query]) ? add_part_of_wide_query(lookup)
								    : add_narrow_queries(lookup));
	assert(lookup->results.count && lookup->results.count == lookup->ranges.count);
	PD_TRY(select_probes(lookup));
	for (size_t i = 0; i < lookup->results.count; i++)
		lookup->results.items[i].rows = rows_in(&lookup->set, lookup->ranges.items[i]);
	/* Narrowing can append to the set, which is then no longer sorted, so it comes last. */
	pd_vec_each(result, &lookup->results) {
		PD_TRY(pd_query_narrow(result->query, &lookup->set, &result->rows));
		result->query->is_answered |= result->rows.first < result->rows.end;
	}
	return NULL;
}

void pd_lookup_deinit(struct pd_lookup *lookup)
{
	pd_vec_free(&lookup->results);
	pd_vec_free(&lookup->windows);
	pd_vec_free(&lookup->ranges);
	pd_probe_set_deinit(&lookup->set);
}
