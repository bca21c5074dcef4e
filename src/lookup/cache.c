/*
 * A shard that would pass its budget is emptied. That is simpler than evicting the least recently
 * used items, and those that are still needed are soon added again. From then on a key must be
 * missed more often before its item is made, so that questions which range over more than the
 * budget do not spend their time on items that are dropped unused.
 *
 * A large cache is read at random, and translating its addresses would take longer than reading
 * it. So once a shard has grown, its items are copied into huge pages.
 */
#include "lookup/cache.h"

#include <sys/mman.h>

#include "base/numbering.h"
#include "base/prefetch.h"

#define MISSES_TO_BE_WANTED 2
#define MISSES_AFTER_OVERFLOW 32
/* What a key takes at most in the table and in the lists, which grow by doubling. */
#define BYTES_PER_KEY 96

#define HUGE_PAGE ((size_t)2 << 20)

struct pd_cache_entry {
	void *item;
	uint32_t misses;
	bool is_refused;
};

void pd_cache_init(struct pd_cache *cache, size_t budget)
{
	for (size_t i = 0; i < PD_CACHE_SHARDS; i++)
		cache->shards[i] = (struct pd_cache_shard){ .lock = PTHREAD_MUTEX_INITIALIZER,
							    .budget = budget / PD_CACHE_SHARDS };
}

static void empty(struct pd_cache_shard *shard)
{
	pd_vec_each(block, &shard->blocks)
		free(*block);
	pd_vec_free(&shard->blocks);
	pd_vec_free(&shard->entries);
	pd_u64map_deinit(&shard->by_key);
	shard->by_key = (struct pd_u64map){ 0 };
	shard->bytes = shard->room_size = 0;
}

void pd_cache_deinit(struct pd_cache *cache)
{
	for (size_t i = 0; i < PD_CACHE_SHARDS; i++)
		empty(&cache->shards[i]);
}

static struct pd_cache_shard *shard_of(struct pd_cache *cache, uint64_t key)
{
	return &cache->shards[pd_hash_mix(key) % PD_CACHE_SHARDS];
}

/* The key's entry, with room for `extra` more bytes in the shard. NULL when memory runs out. */
static struct pd_cache_entry *entry_of(struct pd_cache_shard *shard, uint64_t key, size_t extra)
{
	uint32_t number = pd_u64map_get(&shard->by_key, key);
	if (shard->bytes + extra + (number == PD_NONE ? BYTES_PER_KEY : 0) > shard->budget) {
		empty(shard);
		shard->has_overflowed = true;
		number = PD_NONE;
	}
	if (number == PD_NONE) {
		number = pd_vec_find_or_add(&shard->entries, &shard->by_key, key,
					    (struct pd_cache_entry){ 0 });
		shard->bytes += BYTES_PER_KEY;
	}
	return number == PD_NONE ? NULL : &shard->entries.items[number];
}

const void *pd_cache_acquire(struct pd_cache *cache, uint64_t key, bool *ret_is_wanted)
{
	struct pd_cache_shard *shard = shard_of(cache, key);
	pthread_mutex_lock(&shard->lock);
	struct pd_cache_entry *entry = entry_of(shard, key, 0);
	if (entry && entry->item)
		return entry->item;
	/* Only one of the threads that miss the key is told to make its item. */
	*ret_is_wanted = entry && !entry->is_refused &&
			 ++entry->misses >= (shard->has_overflowed ? MISSES_AFTER_OVERFLOW
								   : MISSES_TO_BE_WANTED);
	if (*ret_is_wanted)
		entry->misses = 0;
	pthread_mutex_unlock(&shard->lock);
	return NULL;
}

void pd_cache_release(struct pd_cache *cache, uint64_t key)
{
	pthread_mutex_unlock(&shard_of(cache, key)->lock);
}

/* Starts a new huge page, if the shard is large enough for one and has the budget. */
static void add_huge_page(struct pd_cache_shard *shard)
{
	if (shard->bytes < HUGE_PAGE / 2 || shard->bytes + HUGE_PAGE > shard->budget ||
	    !pd_vec_reserve(&shard->blocks, 1))
		return;
	uint8_t *memory = aligned_alloc(HUGE_PAGE, HUGE_PAGE);
	if (!memory)
		return;
	(void)madvise(memory, HUGE_PAGE, MADV_HUGEPAGE);
	shard->blocks.items[shard->blocks.count++] = shard->room = memory;
	shard->room_size = HUGE_PAGE;
	shard->bytes += HUGE_PAGE;
}

/*
 * Returns the place where the item is kept: a copy in a huge page, or else *item itself, which is
 * then taken over. NULL when memory runs out.
 */
static void *store(struct pd_cache_shard *shard, void **item, size_t size)
{
	const size_t lines = (size + PD_CACHE_LINE - 1) / PD_CACHE_LINE * PD_CACHE_LINE;
	if (lines > shard->room_size && lines <= HUGE_PAGE / 8)
		add_huge_page(shard);
	if (lines <= shard->room_size) {
		shard->room_size -= lines;
		return memcpy(shard->room + shard->room_size, *item, size);
	}
	if (!pd_vec_push(&shard->blocks, *item))
		return NULL;
	shard->bytes += size;
	return PD_TAKE(*item);
}

void pd_cache_put(struct pd_cache *cache, uint64_t key, void *item, size_t size)
{
	PD_FREE void *owned = item;
	struct pd_cache_shard *shard = shard_of(cache, key);
	const bool is_kept = item && size + BYTES_PER_KEY <= shard->budget;
	pthread_mutex_lock(&shard->lock);
	struct pd_cache_entry *entry = entry_of(shard, key, is_kept ? size : 0);
	if (entry && !entry->item) {
		entry->is_refused = !is_kept;
		entry->item = is_kept ? store(shard, &owned, size) : NULL;
	}
	pthread_mutex_unlock(&shard->lock);
}
