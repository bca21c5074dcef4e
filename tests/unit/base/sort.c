#include "base/sort.h"
#include "unit/unit.h"

PD_TEST(sorting_is_stable_for_any_spread_of_keys)
{
	static struct pd_keyed items[100000];
	uint64_t seed = 1;
	for (uint32_t round = 0; round < 20; round++) {
		/* Every other array is too large for the cache, and so is cut first. */
		const uint32_t bits = 1 + round / 2 * 7;
		const uint32_t count =
			round % 2 ? PD_COUNT(items) : (uint32_t)(next_random(&seed) % 5000);
		uint64_t checksum = 0;
		for (uint32_t i = 0; i < count; i++) {
			items[i] = (struct pd_keyed){ next_random(&seed) >> (64 - bits), i };
			checksum += items[i].key * i;
		}
		ck_assert(pd_sort_by_key(items, count, sizeof(*items)));
		size_t misplaced = 0;
		for (uint32_t i = 0; i < count; i++) {
			checksum -= items[i].key * items[i].index;
			misplaced += i && (items[i - 1].key > items[i].key ||
					   (items[i - 1].key == items[i].key &&
					    items[i - 1].index > items[i].index));
		}
		ck_assert(!misplaced && !checksum);
	}
}
END_TEST
