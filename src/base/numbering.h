/* Small numbers for 64-bit keys, so that two of them fit in the key of another table. */
#pragma once
#include "base/u64map.h"
#include "base/vec.h"

/** Numbers keys from 0 as they are first seen. PD_NONE when memory runs out. */
static inline uint32_t pd_u64map_number(struct pd_u64map *map, uint64_t key)
{
	uint32_t *slot = map->count < PD_NONE ? pd_u64map_at(map, key) : NULL;
	if (slot && *slot == PD_NONE)
		*slot = (uint32_t)map->count - 1;
	return slot ? *slot : PD_NONE;
}

/**
 * For a vector with one item for each key of `map`: gives the key's index, after appending the last
 * argument if the key is new. PD_NONE when memory runs out.
 */
#define pd_vec_find_or_add(vec, map, key, ...)                                         \
	({                                                                             \
		const uint32_t index_ =                                                \
			pd_vec_reserve(vec, 1) ? pd_u64map_number(map, key) : PD_NONE; \
		if (index_ == (vec)->count)                                            \
			(vec)->items[(vec)->count++] = (__VA_ARGS__);                  \
		index_;                                                                \
	})

/** Joins two such numbers into one key. */
static inline uint64_t pd_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}
