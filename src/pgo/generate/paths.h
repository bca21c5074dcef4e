/*
 * The calls that lead to a frame, as they ran, and the place that they have in the profile: with
 * recursion compressed and the context cut to a depth, if that was asked for.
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

	/* private */
	PD_VEC(struct pd_call) calls;
	PD_VEC(struct pd_path) list;
	struct pd_u64map by_location, by_call, by_parent;
	PD_VEC(uint32_t) scratch;
};

void pd_paths_deinit(struct pd_paths *paths);

/* As in profile.h, PD_NONE stands for a failure, and is passed on. */

/** `path`, then a call at `location` in the function `name`. */
uint32_t pd_path_extend(struct pd_paths *paths, uint32_t path, uint32_t name,
			struct pd_profile_location location);
/** The profile's frame for the function `name` at the end of `path`. */
uint32_t pd_path_frame(struct pd_paths *paths, uint32_t path, uint32_t name);

/** Leaves one of each run of equal, adjacent sequences, the shortest first. Returns the count. */
size_t pd_compress_recursion(uint32_t *calls, size_t count);
