/*
 * A cache of blocks of memory, found by a 64-bit key, whose total size is limited. Any number of
 * threads may share it.
 */
#pragma once
#include <pthread.h>

#include "base/u64map.h"
#include "base/vec.h"

#define PD_CACHE_SHARDS 16

struct pd_cache {
	/* private: a key's hash chooses its shard, so that threads seldom wait for each other */
	struct pd_cache_shard {
		pthread_mutex_t lock;
		struct pd_u64map by_key;
		PD_VEC(struct pd_cache_entry) entries;
		PD_VEC(void *) blocks; /* of memory, which hold the items */
		uint8_t *room;	       /* the last huge page, which is filled from its end */
		size_t room_size;
		size_t bytes, budget;
		bool has_overflowed;
	} shards[PD_CACHE_SHARDS];
};

void pd_cache_init(struct pd_cache *cache, size_t budget);
/** Frees all items. It accepts a zero-initialised cache. */
void pd_cache_deinit(struct pd_cache *cache);

/**
 * The key's item, which stays valid until pd_cache_release. The caller may not use the cache in
 * between. Without an item it gives NULL, needs no release, and says whether the key has now been
 * missed often enough to pay for an item that is costly to make.
 */
const void *pd_cache_acquire(struct pd_cache *cache, uint64_t key, bool *ret_is_wanted);
void pd_cache_release(struct pd_cache *cache, uint64_t key);

/**
 * Takes over `item`, which is `size` bytes from malloc. It may be moved, so it must not point into
 * itself, and it may be dropped at any time. NULL says that the key can have no item, so that it is
 * not wanted again.
 */
void pd_cache_put(struct pd_cache *cache, uint64_t key, void *item, size_t size);
