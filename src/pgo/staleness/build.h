/* A build that a profile is compared with: a program and its libraries, or their objects. */
#pragma once
#include "binary/binary.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"
#include "pgo/profile/profile.h"

/** The files of one build. It does not own them. */
struct pd_binary_list {
	struct pd_binary **items;
	size_t count, capacity;
};

/** Whether the profile is by probes. One by lines has no checksums. */
static inline bool pd_profile_has_checksums(const struct pd_profile *profile)
{
	pd_vec_each(frame, &profile->frames) {
		if (frame->has_checksum)
			return true;
	}
	return false;
}

/** The name by which clang looks for one of the build's functions in `profile`. */
static inline struct pd_desc pd_as_clang_seeks(const struct pd_profile *profile,
					       struct pd_desc function)
{
	if (pd_profile_ignores_unique_suffixes(profile) && pd_unique_suffix(function.name).size) {
		function.name = pd_unique_stem(function.name);
		function.guid = pd_guid(function.name);
	}
	return function;
}
