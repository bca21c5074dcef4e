/*
 * Gives a profile's functions the names that a build has for them, where that is certain.
 * probedump(1) states the rules under --fix-profile.
 */
#pragma once
#include "binary/binary.h"
#include "pgo/profile/rewrite.h"

struct pd_repaired_name {
	struct pd_bytes from, to;
	bool is_moved; /* only its .__uniq. number changed */
};

/** Zero-initialised is empty. */
struct pd_repair {
	PD_VEC(struct pd_repaired_name) names;

	/* private */
	struct pd_arena text;
};

/** The profile must have been read whole. */
PD_MUST_USE struct pd_error *pd_repair_profile(struct pd_profile *profile, struct pd_binary *binary,
					       struct pd_repair *ret);
void pd_repair_deinit(struct pd_repair *repair);
