#include "probes/records/spans.h"

#include "base/parallel.h"

/*
 * A record whose probes lie far apart, as when BOLT moves its cold blocks away, gets a span for
 * each cluster. One span would cover every function in between and make look-ups decode it.
 */
#define SMALLEST_GAP 1024
#define BYTES_PER_PROBE 64
#define MAX_SPANS 8

#define RECORDS_PER_TASK 1024
#define SPANS_PER_LEAF 16
#define PROBES_PER_WINDOW 2048

/* What decoding an irregular record has shown. */
struct outline {
	uint32_t record, deleted, count;
	struct pd_range spans[MAX_SPANS + 1];
};

struct outlines {
	const struct pd_probes *probes;
	PD_VEC(struct outline) list;
};

/* Adds an address to sorted clusters, joining the two closest when there are too many. */
static void add_to_outline(struct outline *outline, uint64_t address)
{
	struct pd_range *spans = outline->spans;
	uint32_t at = 0;
	while (at < outline->count && spans[at].last < address)
		at++;
	if (at < outline->count &&
	    (address >= spans[at].first || spans[at].first - address < SMALLEST_GAP)) {
		spans[at].first = PD_MIN(spans[at].first, address);
		return;
	}
	if (at && address - spans[at - 1].last < SMALLEST_GAP) {
		spans[at - 1].last = address;
		return;
	}
	memmove(&spans[at + 1], &spans[at], (outline->count++ - at) * sizeof(*spans));
	spans[at] = (struct pd_range){ address, address };
	if (outline->count <= MAX_SPANS)
		return;
	uint32_t closest = 1;
	for (uint32_t i = 2; i < outline->count; i++) {
		if (spans[i].first - spans[i - 1].last <
		    spans[closest].first - spans[closest - 1].last)
			closest = i;
	}
	spans[closest - 1].last = spans[closest].last;
	memmove(&spans[closest], &spans[closest + 1],
		(--outline->count - closest) * sizeof(*spans));
}

static struct pd_error *draw_outlines(void *context, uint32_t worker, size_t task)
{
	(void)worker;
	const struct outlines *outlines = context;
	PD_SCOPED(pd_probe_set) set = { 0 };
	const size_t end = PD_MIN((task + 1) * RECORDS_PER_TASK, outlines->list.count);
	for (size_t i = task * RECORDS_PER_TASK; i < end; i++) {
		struct outline *outline = &outlines->list.items[i];
		pd_probe_set_clear(&set);
		PD_TRY(pd_probe_set_decode(&set, outlines->probes, outline->record));
		pd_vec_each(probe, &set.probes) {
			if (probe->placement == PD_DELETED)
				outline->deleted++;
			else
				add_to_outline(outline, probe->address);
		}
	}
	return NULL;
}

/* False if the scan's lowest and highest address do not describe the record well enough. */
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

static struct pd_error *add_outlines(struct pd_probes *probes, const struct outlines *outlines)
{
	pd_vec_each(outline, &outlines->list) {
		probes->totals.deleted += outline->deleted;
		if (outline->deleted && !pd_vec_push(&probes->unplaced, outline->record))
			return pd_no_memory();
		for (uint32_t i = 0; i < outline->count; i++) {
			const struct pd_range span = outline->spans[i];
			if (!pd_vec_push(&probes->spans, (struct pd_span){ span.first, span.last,
									   outline->record }))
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
	uint64_t *reach = probes->reach = pd_alloc_array(2 * leaves, sizeof(*reach));
	if (!reach)
		return pd_no_memory();
	probes->reach_leaves = leaves;
	for (size_t i = 0; i < probes->spans.count; i++) {
		uint64_t *leaf = &reach[leaves + i / SPANS_PER_LEAF];
		*leaf = PD_MAX(*leaf, probes->spans.items[i].last);
	}
	for (size_t i = leaves - 1; i; i--)
		reach[i] = PD_MAX(reach[2 * i], reach[2 * i + 1]);
	return NULL;
}

static struct pd_error *build_spans(struct pd_probes *probes, uint32_t jobs,
				    struct outlines *outlines)
{
	if (!pd_vec_reserve(&probes->spans, probes->records.count))
		return pd_no_memory();
	struct pd_probe_totals totals = { 0 };
	for (uint32_t i = 0; i < probes->records.count; i++) {
		add_to_totals(&totals, &probes->records.items[i], &probes->places[i]);
		if (!probes->records.items[i].probes)
			continue;
		if (pd_reason_placement(probes->places[i].reason) == PD_UNRESOLVED) {
			if (!pd_vec_push(&probes->unplaced, i))
				return pd_no_memory();
		} else if (simple_span(probes, i, &probes->spans.items[probes->spans.count])) {
			probes->spans.count++;
		} else if (!pd_vec_push(&outlines->list, (struct outline){ .record = i })) {
			return pd_no_memory();
		}
	}
	probes->totals = totals;
	const size_t tasks = (outlines->list.count + RECORDS_PER_TASK - 1) / RECORDS_PER_TASK;
	PD_TRY(pd_parallel_for(jobs, tasks, draw_outlines, outlines));
	PD_TRY(add_outlines(probes, outlines));
	return pd_spans_sort(probes);
}

struct pd_error *pd_spans_build(struct pd_probes *probes, uint32_t jobs)
{
	struct outlines outlines = { .probes = probes };
	struct pd_error *error = build_spans(probes, jobs, &outlines);
	pd_vec_free(&outlines.list);
	return error;
}

/* The first span from `start` on that reaches `address`, or a number past the last span. */
static size_t next_reaching(const struct pd_probes *probes, size_t start, uint64_t address)
{
	for (; start < probes->spans.count; start++) {
		if (start % SPANS_PER_LEAF == 0) {
			size_t node = probes->reach_leaves + start / SPANS_PER_LEAF;
			while (probes->reach[node] < address) {
				/* To the largest subtree that starts right after this one. */
				node = (node + 1) >> __builtin_ctzll(node + 1);
				if (node == 1)
					return SIZE_MAX;
			}
			while (node < probes->reach_leaves)
				node = 2 * node + (probes->reach[2 * node] < address);
			start = (node - probes->reach_leaves) * SPANS_PER_LEAF;
		}
		if (probes->spans.items[start].last >= address)
			break;
	}
	return start;
}

struct pd_error *pd_spans_find(const struct pd_probes *probes, const struct pd_range *ranges,
			       size_t count, struct pd_record_list *ret)
{
	/* A span that starts by the end of one range was either taken, or ends before the next. */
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
