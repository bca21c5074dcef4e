/*
 * The memory mappings of a process. Samples do not arrive in the order of time, so every earlier
 * state of a process must stay available, and a fork must not copy thousands of mappings.
 *
 * An address space is therefore a persistent treap: a search tree by address, balanced by random
 * priorities, in which a change copies only the nodes on its path and shares the rest with the
 * earlier state. A snapshot is one pointer, and a new mapping takes logarithmic time and space.
 */
#pragma once
#include "base/arena.h"

struct pd_mapped_range {
	uint64_t start, end; /* end is excluded */
	uint64_t bias;	     /* an address, less this, is an offset in the file */
	uint64_t since;	     /* the time at which it was mapped */
	uint32_t file;
	uint32_t pid; /* of the process that mapped it */
};

/** Zero-initialised is empty. */
struct pd_address_space {
	struct pd_space_node *root;
	uint32_t version; /* the nodes of this version are its own, and are changed in place */
};

/** Where the nodes of all spaces live. Zero-initialised is empty. */
struct pd_space_pool {
	uint64_t seed; /* should be random, since the addresses come from the recording */

	/* private */
	struct pd_arena nodes;
	uint32_t version; /* the last that was given out */
};

/** A copy of the space. From here on, a change to either copies the nodes that they share. */
static inline struct pd_address_space pd_space_share(struct pd_space_pool *pool,
						     struct pd_address_space *space)
{
	space->version = ++pool->version;
	return *space;
}

/** Replaces what the range overlaps, keeping the parts that stick out. False without memory. */
PD_MUST_USE bool pd_space_map(struct pd_space_pool *pool, struct pd_address_space *space,
			      struct pd_mapped_range range);

/** The highest range that has any address from `start` up to, but not including, `end`; or NULL. */
const struct pd_mapped_range *pd_space_overlap(struct pd_address_space space, uint64_t start,
					       uint64_t end);

/** Declares `range`, a pointer to each such range in turn, from the highest down. */
#define pd_each_overlap(range, space, first, end)                                              \
	for (const struct pd_mapped_range *range = pd_space_overlap(space, first, end); range; \
	     range = range->start > (first) ? pd_space_overlap(space, first, range->start) : NULL)

/**
 * The range at an address, or NULL. It narrows *start and *end, between which the address lies, to
 * that range or else to the gap between two.
 */
const struct pd_mapped_range *pd_space_narrow(struct pd_address_space space, uint64_t address,
					      uint64_t *start, uint64_t *end);

static inline const struct pd_mapped_range *pd_space_at(struct pd_address_space space,
							uint64_t address)
{
	return pd_space_overlap(space, address, address + 1);
}
