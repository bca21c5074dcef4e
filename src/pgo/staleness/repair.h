/* --fix-profile: gives a profile's functions their names in a build, where those are certain. */
#pragma once
#include "pgo/staleness/renames.h"

struct pd_repaired_name {
	struct pd_profile_name from;
	struct pd_bytes to;
	enum pd_rename_evidence evidence;
};

struct pd_repaired_names {
	struct pd_repaired_name *items;
	size_t count, capacity;
};

/** Zero-initialised is empty. Its names are valid as long as it, the profile and the files are. */
struct pd_repair {
	/* The renames that were made. The caller starts it with those that the user asks for. */
	struct pd_repaired_names names;
	/* The profile lacked the flag without which clang does not find its static functions. */
	bool sets_unique_flag;
	/* Clang finds some functions only because it lacks that flag, which text cannot say. */
	bool needs_no_unique_flag;
	struct pd_renames renames; /* says what became of the functions that are still missing */

	/* private */
	PD_VEC(struct pd_desc) functions;
	bool names_inlinees; /* some file of the build has descriptors or DWARF */
	struct pd_arena text;
};

/**
 * Renames the functions of a profile, which must have been read from `path` with PD_PROFILE_WHOLE.
 */
PD_MUST_USE struct pd_error *pd_repair_profile(struct pd_profile *profile, const char *path,
					       const struct pd_binary_list *files,
					       struct pd_repair *repair);
void pd_repair_deinit(struct pd_repair *repair);
