#include "lookup/cache.h"

#include "unit/unit.h"

static bool holds(struct pd_cache *cache, uint64_t key, bool *ret_is_wanted)
{
	const uint64_t *item = pd_cache_acquire(cache, key, ret_is_wanted);
	if (item) {
		ck_assert_uint_eq(*item, key);
		pd_cache_release(cache, key);
	}
	return item;
}

static void put(struct pd_cache *cache, uint64_t key, size_t size)
{
	uint64_t *item = malloc(size);
	*item = key;
	pd_cache_put(cache, key, item, size);
}

PD_TEST(a_key_is_wanted_after_some_misses_unless_it_was_refused)
{
	PD_SCOPED(pd_cache) cache;
	pd_cache_init(&cache, 1 << 20);
	put(&cache, 2, 1 << 20);
	bool is_wanted = false, is_refused_wanted = false;
	for (int misses = 1; misses <= 2; misses++) {
		ck_assert(!holds(&cache, 1, &is_wanted) && is_wanted == (misses == 2));
		ck_assert(!holds(&cache, 2, &is_refused_wanted) && !is_refused_wanted);
	}
	put(&cache, 1, 8);
	ck_assert(holds(&cache, 1, &is_wanted));
}
END_TEST

PD_TEST(the_budget_holds_and_the_newest_item_stays)
{
	PD_SCOPED(pd_cache) cache;
	pd_cache_init(&cache, 256 << 10);
	size_t held = 0;
	for (uint64_t key = 0; key < 1000; key++) {
		put(&cache, key, 1 << 10);
		ck_assert(holds(&cache, key, &(bool){ false }));
	}
	for (uint64_t key = 1000; key--;)
		held += holds(&cache, key, &(bool){ false });
	ck_assert(held > 0 && held <= 256);
}
END_TEST
