/* Sorting and searching by a 64-bit key that is the first member of each item. */
#pragma once
#include <string.h>

#include "base/macros.h"

/** The usual item: a key and the index of what it stands for. */
struct pd_keyed {
	uint64_t key;
	uint32_t index;
};

/** Sorts the items by key. It is stable, and linear in `count`. False when memory runs out. */
PD_MUST_USE bool pd_sort_by_key(void *items, size_t count, size_t item_size);

/** How many of the sorted items have a key below `key`. */
static inline size_t pd_count_below(const void *items, size_t count, size_t item_size, uint64_t key)
{
	size_t low = 0;
	while (count) {
		const size_t half = count / 2;
		uint64_t middle;
		memcpy(&middle, (const char *)items + (low + half) * item_size, sizeof(middle));
		low = middle < key ? low + count - half : low;
		count = half;
	}
	return low;
}

/** How many of the sorted items have a key of at most `key`. */
static inline size_t pd_count_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
	return key == UINT64_MAX ? count : pd_count_below(items, count, item_size, key + 1);
}

#define pd_vec_sort_by_key(vec) pd_sort_by_key((vec)->items, (vec)->count, sizeof(*(vec)->items))
#define pd_vec_count_below(vec, key) \
	pd_count_below((vec)->items, (vec)->count, sizeof(*(vec)->items), key)
#define pd_vec_count_up_to(vec, key) \
	pd_count_up_to((vec)->items, (vec)->count, sizeof(*(vec)->items), key)

/** Of a sorted vector of pd_keyed, keeps the first item of each key. */
#define pd_vec_drop_repeated_keys(vec) \
	((vec)->count = pd_drop_repeated_keys((vec)->items, (vec)->count))
size_t pd_drop_repeated_keys(struct pd_keyed *items, size_t count);
