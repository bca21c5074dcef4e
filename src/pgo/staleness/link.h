/* A link ties something in the profile to something in the build, or the other way round. */
#pragma once
#include "base/u64map.h"

/* It holds an index on the other side: PD_NONE if it has none, and this if it has several. */
#define PD_SEVERAL (PD_NONE - 1)

static inline void pd_link_add(uint32_t *link, uint32_t other)
{
	*link = *link == PD_NONE || *link == other ? other : PD_SEVERAL;
}

/** The same for a link that a map holds. False when memory runs out. */
static inline bool pd_link_add_at(struct pd_u64map *map, uint64_t key, uint32_t other)
{
	uint32_t *link = pd_u64map_at(map, key);
	if (link)
		pd_link_add(link, other);
	return link;
}

static inline bool pd_link_is_unique(uint32_t link)
{
	return link < PD_SEVERAL;
}
