#include "base/u64map.h"

#include <sys/auxv.h>

#include "base/vec.h"

static uint64_t process_seed(void)
{
	uint64_t seed = 0;
	const void *random =
		(const void *)getauxval(AT_RANDOM); // NOLINT(performance-no-int-to-ptr)
	if (random)
		memcpy(&seed, random, sizeof(seed));
	return seed;
}

bool pd_u64map_reserve(struct pd_u64map *map, size_t count)
{
	if (count > SIZE_MAX / 4)
		return false;
	size_t mask = 15;
	while (mask - mask / 4 < count)
		mask = mask * 2 + 1;
	if (mask <= map->mask)
		return true;

	const struct pd_u64map grown = {
		.slots = pd_alloc_array(mask + 1, sizeof(*grown.slots)),
		.count = map->count,
		.mask = mask,
		.seed = process_seed(),
	};
	if (!grown.slots)
		return false;
	for (size_t i = 0; map->slots && i <= map->mask; i++) {
		if (map->slots[i].used)
			*pd_u64map_find(&grown, map->slots[i].key) = map->slots[i];
	}
	free(map->slots);
	*map = grown;
	return true;
}

void pd_u64map_deinit(struct pd_u64map *map)
{
	free(map->slots);
	*map = (struct pd_u64map){ 0 };
}
