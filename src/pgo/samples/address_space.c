#include "pgo/samples/address_space.h"

#include <assert.h>

#include "base/u64map.h"

struct pd_space_node {
	struct pd_mapped_range range;
	struct pd_space_node *below, *above;
	uint32_t priority, version;
};

/* What a change to one address space needs. */
struct change {
	struct pd_space_pool *pool;
	uint32_t version;
};

const struct pd_mapped_range *pd_space_overlap(struct pd_address_space space, uint64_t start,
					       uint64_t end)
{
	const struct pd_mapped_range *found = NULL;
	for (const struct pd_space_node *node = space.root; node;) {
		const bool has_started = node->range.start < end;
		found = has_started ? &node->range : found;
		node = has_started ? node->above : node->below;
	}
	return found && found->end > start ? found : NULL;
}

const struct pd_mapped_range *pd_space_narrow(struct pd_address_space space, uint64_t address,
					      uint64_t *start, uint64_t *end)
{
	for (const struct pd_space_node *node = space.root; node;) {
		const struct pd_mapped_range *range = &node->range;
		if (address < range->start) {
			*end = PD_MIN(*end, range->start);
			node = node->below;
		} else if (address >= range->end) {
			*start = PD_MAX(*start, range->end);
			node = node->above;
		} else {
			*start = PD_MAX(*start, range->start);
			*end = PD_MIN(*end, range->end);
			return range;
		}
	}
	return NULL;
}

static struct pd_space_node *create(const struct change *change, struct pd_space_node contents)
{
	struct pd_space_node *node = pd_arena_alloc(&change->pool->nodes, sizeof(*node));
	contents.version = change->version;
	if (node)
		*node = contents;
	return node;
}

/* The node, or a copy if it may be shared. */
static struct pd_space_node *writable(const struct change *change, struct pd_space_node *node)
{
	return node->version == change->version ? node : create(change, *node);
}

/* Divides a tree into the ranges that start below `address`, and the rest. */
static bool split(const struct change *change, struct pd_space_node *node, uint64_t address,
		  struct pd_space_node **below, struct pd_space_node **rest)
{
	while (node) {
		if (!(node = writable(change, node)))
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
static bool append(const struct change *change, struct pd_space_node **space,
		   struct pd_space_node *above)
{
	struct pd_space_node *below = *space;
	while (below && above) {
		const bool is_below_first = below->priority > above->priority;
		struct pd_space_node *node = *space =
			writable(change, is_below_first ? below : above);
		if (!node)
			return false;
		space = is_below_first ? &node->above : &node->below;
		*(is_below_first ? &below : &above) = *space;
	}
	*space = below ? below : above;
	return true;
}

bool pd_space_map(struct pd_space_pool *pool, struct pd_address_space *space,
		  struct pd_mapped_range range)
{
	assert(range.start < range.end);
	const struct change change = { pool, space->version };
	const struct pd_mapped_range *first = pd_space_at(*space, range.start);
	const struct pd_mapped_range *last = pd_space_at(*space, range.end - 1);
	if (first && first == last && first->bias == range.bias && first->file == range.file)
		return true;
	/* The new range, between what remains of the old ranges at its two ends. */
	struct pd_mapped_range parts[3] = { first ? *first : range, range, last ? *last : range };
	parts[0].end = range.start;
	parts[2].start = range.end;
	struct pd_space_node *rest, *replaced;
	if (!split(&change, space->root, parts[0].start, &space->root, &rest) ||
	    !split(&change, rest, range.end, &replaced, &rest))
		return false;
	for (size_t i = 0; i < PD_COUNT(parts); i++) {
		if (parts[i].start == parts[i].end)
			continue;
		const uint32_t priority = (uint32_t)pd_hash_mix(parts[i].start ^ pool->seed);
		struct pd_space_node *node = create(
			&change, (struct pd_space_node){ .range = parts[i], .priority = priority });
		if (!node || !append(&change, &space->root, node))
			return false;
	}
	return append(&change, &space->root, rest);
}
