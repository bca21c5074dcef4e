/* For every byte of a function, the address of the nearest probes along the flow of control. */
#pragma once
#include "object/code/function.h"

/** How an answer relates to the address that was asked for. */
enum pd_match {
	PD_MATCH_EXACT,
	PD_MATCH_SAME_BLOCK,
	PD_MATCH_OTHER_BLOCK, /* also if the code cannot be decoded, so that there is no telling */
};

/** The name in reports, such as "same-block". Scripts rely on it. */
static inline const char *pd_match_name(enum pd_match match)
{
	return match == PD_MATCH_EXACT	      ? "exact"
	       : match == PD_MATCH_SAME_BLOCK ? "same-block"
					      : "other-block";
}

/** The size of the largest function that can have a map. */
#define PD_MAX_MAPPED_FUNCTION INT32_MAX

/** From `start` up to the next stretch, the answer is the same. Offsets are in the function. */
struct pd_stretch {
	uint32_t start;
	uint32_t probe : 31;
	uint32_t is_same_block : 1;
};

/** One block of memory, to be freed. */
struct pd_block_map {
	size_t count; /* 0 if the function has no probe */
	struct pd_stretch stretches[];
};

/**
 * Makes the map of one function. `probes` are the `count` distinct offsets that have probes,
 * ascending. `code` starts at the function's first byte, and is empty if that cannot be decoded.
 * NULL when memory runs out.
 */
struct pd_block_map *pd_block_map_create(const struct pd_function_code *code,
					 const uint32_t *probes, size_t count);

static inline size_t pd_block_map_size(const struct pd_block_map *map)
{
	return sizeof(*map) + map->count * sizeof(map->stretches[0]);
}

/** The stretch that holds `offset`, or NULL if the function has no probe. */
const struct pd_stretch *pd_block_map_at(const struct pd_block_map *map, uint32_t offset);
