/* Small numbers for 64-bit keys, so that two of them fit in the key of another table. */
#pragma once
#include "base/u64map.h"

/** Numbers keys from 0 as they are first seen. PD_NONE when memory runs out. */
static inline uint32_t pd_u64map_number(struct pd_u64map *map, uint64_t key)
{
	uint32_t *slot = map->count < PD_NONE ? pd_u64map_at(map, key) : NULL;
	if (slot && *slot == PD_NONE)
		*slot = (uint32_t)map->count - 1;
	return slot ? *slot : PD_NONE;
}

/** Two such numbers as one key. */
static inline uint64_t pd_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}
