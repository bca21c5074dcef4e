/*
 * A path is the chain of calls that leads to a function, such as main:3 @ f:2 @ f:2, where each
 * call is a function and a location in it. This maps paths to frames of the profile. If recursion
 * is to be compressed or the depth limited, several paths share a frame: the one above becomes
 * main:3 @ f:2. That is done only once a path is complete, since a later call may close a cycle.
 */
#pragma once
#include "pgo/profile/profile.h"

/** The empty path, and the site above an outermost frame. */
#define PD_NO_CALLER (PD_NONE - 1)

/** Set the first three members; the rest starts zeroed. */
struct pd_paths {
	struct pd_profile *profile;
	bool compresses_recursion;
	uint32_t max_callers; /* PD_NONE: any number */

	uint32_t *of_contexts; /* once samples are counted: the path of each of their contexts */

	/* private */
	PD_VEC(struct pd_call) calls;
	PD_VEC(struct pd_path) list;
	/* These number the locations, the (name, location) pairs, and the (parent, call) pairs. */
	struct pd_u64map by_location, by_call, by_parent;
	PD_VEC(uint32_t) scratch;
};

void pd_paths_deinit(struct pd_paths *paths);

/* These return PD_NONE when memory runs out, and also when they are given PD_NONE. */

/** `path`, then a call at `location` in the function `name`. */
uint32_t pd_path_extend(struct pd_paths *paths, uint32_t path, uint32_t name,
			struct pd_profile_location location);
/** The profile's site for the last call of `path`, which is not empty. */
uint32_t pd_path_site(struct pd_paths *paths, uint32_t path);
/** The profile's frame for the function `name` at the end of `path`. */
uint32_t pd_path_frame(struct pd_paths *paths, uint32_t path, uint32_t name);

/**
 * Keeps one turn of each cycle that repeats, shortest cycles first: a b b a b c becomes a b c.
 * Returns the new count.
 */
size_t pd_compress_recursion(uint32_t *calls, size_t count);
