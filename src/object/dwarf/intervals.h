/* A map from addresses to values, built from intervals that may overlap. */
#pragma once
#include "base/sort.h"
#include "base/vec.h"

/** Half-open, as in DWARF: `end` is excluded. A pd_range, with its `last`, includes both ends. */
struct pd_interval {
	uint64_t start, end;
	uint32_t value;
};

struct pd_intervals {
	struct pd_interval *items;
	size_t count, capacity;
};

/** Which value an address gets when several intervals cover it. */
enum pd_overlap {
	PD_LOWEST_WINS,
	PD_HIGHEST_WINS
};

/** Makes the intervals ascending and disjoint. False when memory runs out. */
PD_MUST_USE bool pd_intervals_flatten(struct pd_intervals *intervals, enum pd_overlap rule);

/** In flattened intervals: the value at `address`, or PD_NONE. */
static inline uint32_t pd_intervals_find(const struct pd_intervals *intervals, uint64_t address)
{
	const size_t below = pd_vec_count_up_to(intervals, address);
	return below && address < intervals->items[below - 1].end
		       ? intervals->items[below - 1].value
		       : PD_NONE;
}
