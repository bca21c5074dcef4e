/*
 * The mappings of a process: a treap whose versions share their nodes, so that a fork or a snapshot
 * costs nothing and a new mapping costs a logarithm. NULL is an empty one.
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
	uint32_t version;
};

/** From now on, changes leave every space that exists as it is. */
static inline void pd_freeze_spaces(struct pd_space_pool *pool)
{
	pool->version++;
}

/** Replaces what the range overlaps, keeping the parts that stick out. False without memory. */
PD_MUST_USE bool pd_space_map(struct pd_space_pool *pool, struct pd_address_space **space,
			      struct pd_mapped_range range);

/** The last range that has any of the addresses from `first` to `last`, or NULL. */
const struct pd_mapped_range *pd_space_find(const struct pd_address_space *space, uint64_t first,
					    uint64_t last);
