/*
 * Queries are answered in batches. One selection serves a whole batch, so a record that many
 * queries touch is decoded once, and the size of a batch bounds the probes in memory. A batch is
 * either successive queries that together cover at most BATCH_BYTES of code, or up to BATCH_WINDOWS
 * windows of one wide query, such as 0-ffffffff.
 *
 * If queries with a fallback find nothing, their ranges are replaced by the addresses of the
 * nearest probes, and the batch is selected again.
 */
#include "lookup/lookup.h"

#include <assert.h>

#define BATCH_BYTES ((uint64_t)2 << 20)
#define BATCH_WINDOWS 64

/* A probe that is kept takes about 16 bytes with its share of the nodes. */
#define PACKED_RECORDS_BUDGET ((size_t)896 << 20)
#define BLOCK_MAPS_BUDGET ((size_t)128 << 20)

void pd_lookup_cache_init(struct pd_lookup_cache *cache)
{
	pd_cache_init(&cache->packed_records, PACKED_RECORDS_BUDGET);
	pd_nearest_cache_init(&cache->nearest, BLOCK_MAPS_BUDGET);
}

void pd_lookup_cache_deinit(struct pd_lookup_cache *cache)
{
	pd_cache_deinit(&cache->packed_records);
	pd_nearest_cache_deinit(&cache->nearest);
}

static bool is_wide(const struct pd_query *query)
{
	return query->kind == PD_QUERY_ALL && query->range.last - query->range.first >= BATCH_BYTES;
}

/*
 * The probes of the sorted set that are in the range. For one address, a scan is quicker than a
 * second binary search.
 */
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
	const struct pd_selection selection = { merged.items, merged.count, lookup->filter,
						lookup->jobs };
	return pd_probe_tables_has_all(lookup->tables)
		       ? pd_packed_select(&lookup->cache->packed_records, &lookup->set,
					  &lookup->tables->probes, selection)
		       : pd_probe_tables_select(lookup->tables, selection, lookup->needs_symbols,
						&lookup->set);
}

/* Fills in the set, and the rows of each result. */
static struct pd_error *find_rows(struct pd_lookup *lookup)
{
	PD_TRY(select_probes(lookup));
	for (size_t i = 0; i < lookup->results.count; i++)
		lookup->results.items[i].rows = rows_in(&lookup->set, lookup->ranges.items[i]);
	/* Narrowing can append to the set, which is then no longer sorted, so it comes last. */
	const struct pd_elf *elf = pd_binary_elf(lookup->tables->binary);
	pd_vec_each(result, &lookup->results)
		PD_TRY(pd_query_narrow(result->query, result->match == PD_MATCH_EXACT, elf,
				       &lookup->set, &result->rows));
	return NULL;
}

static bool has_rows(const struct pd_query_result *result)
{
	return result->rows.first < result->rows.end;
}

/* Lists the results that need their query's fallback. Those of one item are adjacent. */
static bool list_misses(const struct pd_lookup *lookup, struct pd_nearest_list *ret)
{
	const struct pd_query_result *results = lookup->results.items;
	for (uint32_t first = 0, end = 0; first < lookup->results.count; first = end) {
		bool is_item_answered = false;
		for (; end < lookup->results.count &&
		       results[end].query->item == results[first].query->item;
		     end++)
			is_item_answered |= has_rows(&results[end]);
		for (uint32_t i = first; i < end; i++) {
			const struct pd_query *query = results[i].query;
			if (!has_rows(&results[i]) && !is_wide(query) &&
			    (query->fallback == PD_FALLBACK_NEAREST ||
			     (query->fallback == PD_FALLBACK_HINT && !is_item_answered)) &&
			    !pd_vec_push(ret, (struct pd_nearest){
						      pd_query_subject(query), i, PD_MATCH_EXACT,
						      query->kind == PD_QUERY_RETURN }))
				return false;
		}
	}
	return true;
}

static struct pd_error *fall_back(struct pd_lookup *lookup)
{
	PD_FREE_VEC struct pd_nearest_list misses = { 0 };
	if (!list_misses(lookup, &misses))
		return pd_no_memory();
	if (!misses.count)
		return NULL;
	PD_TRY(pd_nearest_find(&lookup->cache->nearest, lookup->tables, lookup->filter,
			       lookup->jobs, &misses));
	pd_vec_each(miss, &misses) {
		lookup->results.items[miss->number].match = miss->match;
		if (miss->match != PD_MATCH_EXACT)
			lookup->ranges.items[miss->number] =
				(struct pd_range){ miss->address, miss->address };
	}
	PD_TRY(find_rows(lookup));
	/* The parts of a source line often lie in one block, whose probes are given once. */
	for (size_t i = lookup->results.count; --i;) {
		struct pd_query_result *result = &lookup->results.items[i];
		if (result->match != PD_MATCH_EXACT &&
		    result[-1].query->item == result->query->item &&
		    result[-1].rows.first <= result->rows.first &&
		    result->rows.end <= result[-1].rows.end)
			result->rows.end = result->rows.first;
	}
	return NULL;
}

struct pd_error *pd_lookup_next(struct pd_lookup *lookup)
{
	lookup->results.count = lookup->ranges.count = 0;
	if (lookup->next_query == lookup->queries->count)
		return NULL;
	PD_TRY(is_wide(&lookup->queries->items[lookup->next_query]) ? add_part_of_wide_query(lookup)
								    : add_narrow_queries(lookup));
	assert(lookup->results.count && lookup->results.count == lookup->ranges.count);
	PD_TRY(find_rows(lookup));
	PD_TRY(fall_back(lookup));
	pd_vec_each(result, &lookup->results)
		result->query->is_answered |=
			has_rows(result) && (result->match == PD_MATCH_EXACT ||
					     result->query->fallback != PD_FALLBACK_HINT);
	return NULL;
}

void pd_lookup_deinit(struct pd_lookup *lookup)
{
	pd_vec_free(&lookup->results);
	pd_vec_free(&lookup->windows);
	pd_vec_free(&lookup->ranges);
	pd_probe_set_deinit(&lookup->set);
}
