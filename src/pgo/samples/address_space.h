/*
 * The memory mappings of a process. Samples do not arrive in the order of time, so every earlier
 * state of a process must stay available, and a fork must not copy thousands of mappings.
 *
 * An address space is therefore a persistent treap: a search tree by address, balanced by random
 * priorities, in which a change copies only the nodes on its path and shares the rest with the
 * earlier state. A snapshot is one pointer, and a new mapping takes logarithmic time and space.
 * NULL is the empty address space.
 */
#pragma once
#include "base/arena.h"
#include "pgo/samples/identity.h"

struct pd_mapped_range {
	uint64_t start, end; /* end is excluded */
	uint64_t bias;	     /* an address, less this, is an offset in the file */
	enum pd_file_kind kind;
};

struct pd_address_space;

/** Where the nodes of all spaces live. Zero-initialised is empty. */
struct pd_space_pool {
	uint64_t seed; /* should be random, since the addresses come from the recording */

	/* private */
	struct pd_arena nodes;
	uint32_t version; /* only nodes that were made in this version may be changed in place */
};

/** Takes a snapshot of every address space: later changes copy nodes rather than alter them. */
static inline void pd_freeze_spaces(struct pd_space_pool *pool)
{
	pool->version++;
}

/** Replaces what the range overlaps, keeping the parts that stick out. False without memory. */
PD_MUST_USE bool pd_space_map(struct pd_space_pool *pool, struct pd_address_space **space,
			      struct pd_mapped_range range);

/** The highest range that has any address from `start` up to, but not including, `end`; or NULL. */
const struct pd_mapped_range *pd_space_overlap(const struct pd_address_space *space, uint64_t start,
					       uint64_t end);

static inline const struct pd_mapped_range *pd_space_at(const struct pd_address_space *space,
							uint64_t address)
{
	return pd_space_overlap(space, address, address + 1);
}
