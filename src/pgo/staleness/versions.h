/*
 * A profile has one record for each name, and its samples are not lost if any file of the build has
 * that function unchanged. That is right where different functions share a name, as the `main` of
 * two programs do. But a release may also have two versions of one library. If the record fits only
 * one of them, nothing shows whether that is the one that matters, so such a build is refused.
 *
 * Two linked files are taken for versions of each other if they share more than half of the
 * functions of each, by name, and do not have different functions `main`.
 */
#pragma once
#include "pgo/staleness/renames.h"

/** The functions of the linked files of a build. Zero-initialised is empty. */
struct pd_versions {
	/* private */
	PD_VEC(struct pd_linked_file) files;
	PD_VEC(uint32_t) functions; /* of each file in turn, as positions in a pd_renames */
	PD_VEC(struct pd_stale_copy) stale;
	struct pd_u64map fresh; /* the set of pairs of a position and a file that the record fits */
	struct pd_u64map first_fresh; /* from a position to the first such file */
	struct pd_arena paths;
};

enum pd_profile_fit {
	PD_NOT_PROFILED,
	PD_FRESH,
	PD_STALE,
};

/** Starts the next file. `path` is copied. */
PD_MUST_USE struct pd_error *pd_versions_add_file(struct pd_versions *versions, const char *path);
/** Adds a function of that file. `position` is what pd_renames_position gives for it. */
PD_MUST_USE struct pd_error *pd_versions_add_function(struct pd_versions *versions,
						      struct pd_desc function, uint32_t position,
						      enum pd_profile_fit fit);
/** Fails if a function is stale in one file and fresh in another version of that file. */
PD_MUST_USE struct pd_error *pd_versions_require_one(const struct pd_versions *versions,
						     const struct pd_renames *renames);
void pd_versions_deinit(struct pd_versions *versions);
