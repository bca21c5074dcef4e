/*
 * Flattening sweeps over the intervals by their starts. Those that have started are in a heap with
 * the winning value on top, and each step emits the winner up to its end or the next start. With
 * PD_HIGHEST_WINS:
 *
 *   [0,10)=1  [3,5)=2   becomes   [0,3)=1  [3,5)=2  [5,10)=1
 */
#include "object/dwarf/intervals.h"

/* A binary heap. An interval that has ended is removed only when it reaches the top. */
struct heap {
	struct pd_interval *items;
	size_t count;
	enum pd_overlap rule;
};

static bool beats(const struct heap *heap, struct pd_interval a, struct pd_interval b)
{
	return heap->rule == PD_LOWEST_WINS ? a.value < b.value : a.value > b.value;
}

static void push(struct heap *heap, struct pd_interval item)
{
	size_t at = heap->count++;
	for (; at && beats(heap, item, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = item;
}

static void pop(struct heap *heap)
{
	const struct pd_interval item = heap->items[--heap->count];
	size_t at = 0;
	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count &&
			 beats(heap, heap->items[child + 1], heap->items[child]);
		if (!beats(heap, heap->items[child], item))
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = item;
}

static bool append(struct pd_intervals *flat, struct pd_interval piece)
{
	if (flat->count && pd_vec_last(flat)->end == piece.start &&
	    pd_vec_last(flat)->value == piece.value) {
		pd_vec_last(flat)->end = piece.end;
		return true;
	}
	return pd_vec_push(flat, piece);
}

bool pd_intervals_flatten(struct pd_intervals *intervals, enum pd_overlap rule)
{
	PD_FREE struct pd_interval *open = pd_alloc_array(intervals->count, sizeof(*open));
	PD_FREE_VEC struct pd_intervals flat = { 0 };
	if (!open || !pd_vec_sort_by_key(intervals))
		return false;
	struct heap heap = { open, 0, rule };
	uint64_t at = 0;
	for (size_t next = 0; next < intervals->count || heap.count;) {
		if (!heap.count)
			at = intervals->items[next].start;
		while (next < intervals->count && intervals->items[next].start <= at)
			push(&heap, intervals->items[next++]);
		while (heap.count && heap.items[0].end <= at)
			pop(&heap);
		if (!heap.count)
			continue;
		uint64_t end = heap.items[0].end;
		if (next < intervals->count)
			end = PD_MIN(end, intervals->items[next].start);
		if (!append(&flat, (struct pd_interval){ at, end, heap.items[0].value }))
			return false;
		at = end;
	}
	const struct pd_intervals old = *intervals;
	*intervals = flat;
	flat = old;
	return true;
}
