/*
 * A look-up must decode only the few records that have probes at its address. So each placed record
 * gets a span, from its lowest probe to its highest, which the scan has measured.
 *
 * A record whose probes lie far apart, as when BOLT moves its cold blocks away, is decoded and gets
 * a span for each cluster of probes. One span would cover every function in between. For example,
 * probes at 0x1000, 0x1010 and 0x9000 give the spans 0x1000-0x1010 and 0x9000-0x9000.
 *
 * Spans can overlap, so sorting them by first address is not enough for a search. There is also a
 * binary tree in an array, with the root at 1 and the children of n at 2n and 2n + 1. A leaf stands
 * for SPANS_PER_LEAF spans, and each node holds the highest last address under it. A search skips
 * every subtree that ends below the wanted address.
 */
#include "probes/records/spans.h"

#include <assert.h>

#include "base/parallel.h"
#include "base/prefetch.h"

#define SMALLEST_GAP 1024  /* between two clusters */
#define BYTES_PER_PROBE 64 /* of code; a record that is sparser may have clusters */
#define MAX_SPANS 8	   /* of one record */

#define RECORDS_PER_TASK 1024
#define SPANS_PER_LEAF 16
#define PROBES_PER_WINDOW 2048

/* A record that had to be decoded, because one span from the scan would not describe it. */
struct decoded_record {
	uint32_t record;
	uint32_t deleted; /* how many of its probes are deleted */
	uint32_t count;	  /* of spans */
	struct pd_range spans[MAX_SPANS + 1];
};

struct decoded_records {
	struct decoded_record *items;
	size_t count, capacity;
	const struct pd_probes *probes;
};

/* Adds an address to sorted clusters, joining the two closest when there are too many. */
static void add_to_clusters(struct decoded_record *decoded, uint64_t address)
{
	assert(decoded->count <= MAX_SPANS);
	struct pd_range *spans = decoded->spans;
	uint32_t at = 0;
	while (at < decoded->count && spans[at].last < address)
		at++;
	if (at < decoded->count &&
	    (address >= spans[at].first || spans[at].first - address < SMALLEST_GAP)) {
		spans[at].first = PD_MIN(spans[at].first, address);
		return;
	}
	if (at && address - spans[at - 1].last < SMALLEST_GAP) {
		spans[at - 1].last = address;
		return;
	}
	memmove(&spans[at + 1], &spans[at], (decoded->count++ - at) * sizeof(*spans));
	spans[at] = (struct pd_range){ address, address };
	if (decoded->count <= MAX_SPANS)
		return;
	uint32_t closest = 1;
	for (uint32_t i = 2; i < decoded->count; i++) {
		if (spans[i].first - spans[i - 1].last <
		    spans[closest].first - spans[closest - 1].last)
			closest = i;
	}
	spans[closest - 1].last = spans[closest].last;
	memmove(&spans[closest], &spans[closest + 1],
		(--decoded->count - closest) * sizeof(*spans));
}

static struct pd_error *find_clusters(void *context, uint32_t worker, size_t task)
{
	(void)worker;
	const struct decoded_records *records = context;
	PD_SCOPED(pd_probe_set) set = { 0 };
	const size_t end = PD_MIN((task + 1) * RECORDS_PER_TASK, records->count);
	for (size_t i = task * RECORDS_PER_TASK; i < end; i++) {
		struct decoded_record *decoded = &records->items[i];
		pd_probe_set_clear(&set);
		PD_TRY(pd_probe_set_decode(&set, records->probes, decoded->record));
		pd_vec_each(probe, &set.probes) {
			if (probe->placement == PD_DELETED)
				decoded->deleted++;
			else
				add_to_clusters(decoded, probe->address);
		}
	}
	return NULL;
}

/*
 * The span from the scan's lowest and highest address. False if the record must be decoded instead:
 * it mixes offsets and addresses, wraps around, may have deleted probes, or is sparse.
 */
static bool simple_span(const struct pd_probes *probes, uint32_t index, struct pd_span *ret)
{
	const struct pd_record *record = &probes->records.items[index];
	const uint64_t width = (uint64_t)record->high - (uint64_t)record->low;
	const uint64_t first = probes->places[index].base + (uint64_t)record->low;
	*ret = (struct pd_span){ first, first + width, index };
	if (record->has_absolute && record->anchor != PD_ANCHOR_ABSOLUTE)
		return false;
	if (ret->last < first || (first <= PD_DELETED_ADDRESS && PD_DELETED_ADDRESS <= ret->last) ||
	    (probes->elf->is_32 && ret->last >= UINT32_MAX))
		return false;
	return probes->places[index].is_relative ||
	       width <= SMALLEST_GAP + (uint64_t)BYTES_PER_PROBE * record->probes;
}

static void add_to_totals(struct pd_probe_totals *totals, const struct pd_record *record,
			  const struct pd_place *place)
{
	const enum pd_placement placement = pd_reason_placement(place->reason);
	totals->probes += record->probes;
	totals->by_type[PD_BLOCK] += record->probes - record->direct_calls - record->indirect_calls;
	totals->by_type[PD_DIRECT_CALL] += record->direct_calls;
	totals->by_type[PD_INDIRECT_CALL] += record->indirect_calls;
	totals->nodes += record->nodes;
	totals->depth = PD_MAX(totals->depth, record->depth);
	totals->relative += record->probes && place->is_relative;
	totals->absolute += record->probes && !place->is_relative;
	totals->guessed += placement == PD_GUESS;
	totals->unresolved += placement == PD_UNRESOLVED;
	totals->unresolved_probes += placement == PD_UNRESOLVED ? record->probes : 0;
	if (place->reason)
		totals->by_reason[place->reason]++;
}

static struct pd_error *add_clusters(struct pd_probes *probes,
				     const struct decoded_records *records)
{
	pd_vec_each(decoded, records) {
		probes->totals.deleted += decoded->deleted;
		if (decoded->deleted && !pd_vec_push(&probes->unplaced, decoded->record))
			return pd_no_memory();
		for (uint32_t i = 0; i < decoded->count; i++) {
			const struct pd_range span = decoded->spans[i];
			if (!pd_vec_push(&probes->spans, (struct pd_span){ span.first, span.last,
									   decoded->record }))
				return pd_no_memory();
		}
	}
	return NULL;
}

struct pd_error *pd_spans_sort(struct pd_probes *probes)
{
	if (!pd_vec_sort_by_key(&probes->spans))
		return pd_no_memory();
	size_t leaves = 1;
	while (leaves * SPANS_PER_LEAF < probes->spans.count)
		leaves *= 2;
	uint64_t *max_last = probes->max_last = pd_alloc_array(2 * leaves, sizeof(*max_last));
	if (!max_last)
		return pd_no_memory();
	probes->leaves = leaves;
	for (size_t i = 0; i < probes->spans.count; i++) {
		uint64_t *leaf = &max_last[leaves + i / SPANS_PER_LEAF];
		*leaf = PD_MAX(*leaf, probes->spans.items[i].last);
	}
	for (size_t i = leaves - 1; i; i--)
		max_last[i] = PD_MAX(max_last[2 * i], max_last[2 * i + 1]);
	return NULL;
}

struct pd_error *pd_spans_build(struct pd_probes *probes, uint32_t jobs)
{
	PD_FREE_VEC struct decoded_records records = { .probes = probes };
	if (!pd_vec_reserve(&probes->spans, probes->records.count))
		return pd_no_memory();
	struct pd_probe_totals totals = { 0 };
	for (uint32_t i = 0; i < probes->records.count; i++) {
		add_to_totals(&totals, &probes->records.items[i], &probes->places[i]);
		if (!probes->records.items[i].probes)
			continue;
		if (pd_record_placement(probes, i) == PD_UNRESOLVED) {
			if (!pd_vec_push(&probes->unplaced, i))
				return pd_no_memory();
		} else if (simple_span(probes, i, &probes->spans.items[probes->spans.count])) {
			probes->spans.count++;
		} else if (!pd_vec_push(&records, (struct decoded_record){ .record = i })) {
			return pd_no_memory();
		}
	}
	probes->totals = totals;
	const size_t tasks = (records.count + RECORDS_PER_TASK - 1) / RECORDS_PER_TASK;
	PD_TRY(pd_parallel_for(jobs, tasks, find_clusters, &records));
	PD_TRY(add_clusters(probes, &records));
	return pd_spans_sort(probes);
}

/*
 * The number of the first leaf under `node` that ends at or above `address`. In a large file each
 * step would wait for memory, so the nodes four levels down, and at last the spans, are asked for
 * ahead of time.
 */
static size_t descend(const struct pd_probes *probes, size_t node, uint64_t address)
{
	while (node < probes->leaves) {
		if (16 * node < 2 * probes->leaves)
			pd_prefetch(&probes->max_last[16 * node], 16 * sizeof(*probes->max_last));
		node = 2 * node + (probes->max_last[2 * node] < address);
	}
	const size_t leaf = node - probes->leaves, first = leaf * SPANS_PER_LEAF;
	pd_prefetch(&probes->spans.items[first],
		    PD_MIN(SPANS_PER_LEAF, probes->spans.count - first) * sizeof(struct pd_span));
	return leaf;
}

/* The first span from number `start` on that ends at or above `address`, else one past all. */
static size_t next_reaching(const struct pd_probes *probes, size_t start, uint64_t address)
{
	for (; start < probes->spans.count; start++) {
		if (start % SPANS_PER_LEAF == 0) {
			size_t node = probes->leaves + start / SPANS_PER_LEAF;
			while (probes->max_last[node] < address) {
				/* Step to the right, and up while that is a left child. */
				node = (node + 1) >> __builtin_ctzll(node + 1);
				if (node == 1)
					return SIZE_MAX;
			}
			start = descend(probes, node, address) * SPANS_PER_LEAF;
		}
		if (probes->spans.items[start].last >= address)
			break;
	}
	return start;
}

struct pd_error *pd_spans_find(const struct pd_probes *probes, const struct pd_range *ranges,
			       size_t count, struct pd_record_list *ret)
{
	/* The ranges ascend, so a span that was taken or skipped need not be seen again. */
	size_t next = 0;
	for (size_t i = 0; i < count; i++) {
		for (;; next++) {
			next = next_reaching(probes, next, ranges[i].first);
			if (next >= probes->spans.count ||
			    probes->spans.items[next].first > ranges[i].last)
				break;
			if (!pd_vec_push(ret,
					 (struct pd_keyed){ probes->spans.items[next].record, 0 }))
				return pd_no_memory();
		}
	}
	if (!pd_vec_sort_by_key(ret))
		return pd_no_memory();
	pd_vec_drop_repeated_keys(ret);
	return NULL;
}

struct pd_error *pd_probe_windows(const struct pd_probes *probes, struct pd_ranges *ret)
{
	uint64_t in_window = 0;
	ret->count = 0;
	pd_vec_each(span, &probes->spans) {
		if (!ret->count ||
		    (in_window >= PROBES_PER_WINDOW && span->first > pd_vec_last(ret)->last)) {
			if (!pd_vec_push(ret, (struct pd_range){ span->first, span->last }))
				return pd_no_memory();
			in_window = 0;
		}
		pd_vec_last(ret)->last = PD_MAX(pd_vec_last(ret)->last, span->last);
		in_window += probes->records.items[span->record].probes;
	}
	return NULL;
}
