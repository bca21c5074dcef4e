#include "pgo/samples/address_space.h"

#include <assert.h>

struct pd_address_space {
	struct pd_mapped_range range;
	struct pd_address_space *below, *above;
	uint32_t priority, version;
};

const struct pd_mapped_range *pd_space_overlap(const struct pd_address_space *space, uint64_t start,
					       uint64_t end)
{
	const struct pd_mapped_range *found = NULL;
	while (space) {
		const bool has_started = space->range.start < end;
		found = has_started ? &space->range : found;
		space = has_started ? space->above : space->below;
	}
	return found && found->end > start ? found : NULL;
}

static struct pd_address_space *create(struct pd_space_pool *pool, struct pd_address_space contents)
{
	struct pd_address_space *node = pd_arena_alloc(&pool->nodes, sizeof(*node));
	contents.version = pool->version;
	if (node)
		*node = contents;
	return node;
}

/* The node, or a copy if it may be shared. */
static struct pd_address_space *writable(struct pd_space_pool *pool, struct pd_address_space *node)
{
	return node->version == pool->version ? node : create(pool, *node);
}

/* Divides a tree into the ranges that start below `address`, and the rest. */
static bool split(struct pd_space_pool *pool, struct pd_address_space *node, uint64_t address,
		  struct pd_address_space **below, struct pd_address_space **rest)
{
	while (node) {
		if (!(node = writable(pool, node)))
			return false;
		if (node->range.start < address) {
			*below = node;
			below = &node->above;
			node = node->above;
		} else {
			*rest = node;
			rest = &node->below;
			node = node->below;
		}
	}
	*below = *rest = NULL;
	return true;
}

/* Joins two trees. All the ranges of `above` must lie above those of *space. */
static bool append(struct pd_space_pool *pool, struct pd_address_space **space,
		   struct pd_address_space *above)
{
	struct pd_address_space *below = *space;
	while (below && above) {
		const bool is_below_first = below->priority > above->priority;
		struct pd_address_space *node = *space =
			writable(pool, is_below_first ? below : above);
		if (!node)
			return false;
		space = is_below_first ? &node->above : &node->below;
		*(is_below_first ? &below : &above) = *space;
	}
	*space = below ? below : above;
	return true;
}

bool pd_space_map(struct pd_space_pool *pool, struct pd_address_space **space,
		  struct pd_mapped_range range)
{
	assert(range.start < range.end);
	const struct pd_mapped_range *first = pd_space_at(*space, range.start);
	const struct pd_mapped_range *last = pd_space_at(*space, range.end - 1);
	if (first && first == last && first->bias == range.bias && first->kind == range.kind)
		return true;
	/* The new range, between what remains of the old ranges at its two ends. */
	struct pd_mapped_range parts[3] = { first ? *first : range, range, last ? *last : range };
	parts[0].end = range.start;
	parts[2].start = range.end;
	struct pd_address_space *rest, *replaced;
	if (!split(pool, *space, parts[0].start, space, &rest) ||
	    !split(pool, rest, range.end, &replaced, &rest))
		return false;
	for (size_t i = 0; i < PD_COUNT(parts); i++) {
		if (parts[i].start == parts[i].end)
			continue;
		struct pd_address_space *node = create(
			pool, (struct pd_address_space){ .range = parts[i],
							 .priority = (uint32_t)pd_hash_mix(
								 parts[i].start ^ pool->seed) });
		if (!node || !append(pool, space, node))
			return false;
	}
	return append(pool, space, rest);
}
