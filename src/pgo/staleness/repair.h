/* --fix-profile: gives a profile's functions their names in a build, where those are certain. */
#pragma once
#include "pgo/staleness/renames.h"

struct pd_repaired_name {
	struct pd_bytes from, to; /* valid as long as the profile, the binary and the pd_repair */
	bool is_moved;		  /* only its .__uniq. suffix changed */
};

/** Zero-initialised is empty. */
struct pd_repair {
	PD_VEC(struct pd_repaired_name) names;

	/* private */
	struct pd_renames renames;
};

/** The profile must have been read with PD_PROFILE_WHOLE. */
PD_MUST_USE struct pd_error *pd_repair_profile(struct pd_profile *profile, struct pd_binary *binary,
					       struct pd_repair *ret);
void pd_repair_deinit(struct pd_repair *repair);
