/*
 * A hash table from 64-bit keys to 32-bit indices, with linear probing. Zero-initialised is empty.
 * The hash is seeded at random, so that a crafted file cannot make its keys collide. The order of
 * the slots therefore differs between runs, and no output may depend on it.
 */
#pragma once
#include "base/bytes.h"

struct pd_u64map_slot {
	uint64_t key;
	uint32_t value;
	bool used;
};

struct pd_u64map {
	struct pd_u64map_slot *slots;
	size_t count, mask;
	uint64_t seed;
};

/** Makes room for `count` keys in all. False when memory runs out. */
PD_MUST_USE bool pd_u64map_reserve(struct pd_u64map *map, size_t count);
void pd_u64map_deinit(struct pd_u64map *map);

static inline uint64_t pd_hash_mix(uint64_t value)
{
	value = (value ^ value >> 32) * 0x9e3779b97f4a7c15;
	value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
	return value ^ value >> 32;
}

/** The slot that holds `key`, or the free one where it belongs. The table must have slots. */
static inline struct pd_u64map_slot *pd_u64map_find(const struct pd_u64map *map, uint64_t key)
{
	size_t at = pd_hash_mix(key ^ map->seed) & map->mask;
	while (map->slots[at].used && map->slots[at].key != key)
		at = (at + 1) & map->mask;
	return &map->slots[at];
}

/** The key's value, or PD_NONE. */
static inline uint32_t pd_u64map_get(const struct pd_u64map *map, uint64_t key)
{
	if (!map->count)
		return PD_NONE;
	const struct pd_u64map_slot *slot = pd_u64map_find(map, key);
	return slot->used ? slot->value : PD_NONE;
}

/** The key's value, to read or set: PD_NONE if the key is new. NULL when memory runs out. */
static inline uint32_t *pd_u64map_at(struct pd_u64map *map, uint64_t key)
{
	if (pd_unlikely(map->count >= map->mask - map->mask / 4) &&
	    !pd_u64map_reserve(map, map->count + 1))
		return NULL;
	struct pd_u64map_slot *slot = pd_u64map_find(map, key);
	if (!slot->used) {
		*slot = (struct pd_u64map_slot){ key, PD_NONE, true };
		map->count++;
	}
	return &slot->value;
}

/**
 * For a loop over many keys: asks early for the memory that `key` will need. It must always be
 * inlined, because GCC removes the calls of a function that does nothing but prefetch.
 */
PD_INLINE void pd_u64map_prefetch(const struct pd_u64map *map, uint64_t key)
{
	if (map->slots)
		__builtin_prefetch(&map->slots[pd_hash_mix(key ^ map->seed) & map->mask]);
}
