/*
 * Passes that reshape a profile. Indices of names stay valid through all of them. After a failure
 * the profile is fit only to be deinitialised. Names in brackets are of the code in LLVM
 * that a pass agrees with.
 */
#pragma once
#include "base/error.h"
#include "pgo/profile/profile.h"

/*
 * The first two work in place, so the indices of other frames stay valid too. They may leave a
 * frame before its parent; pd_profile_compact, or any other pass that builds the tree anew,
 * restores the order.
 */

/** Removes the frame and its subtree. Its parent's total stays. */
void pd_profile_remove(struct pd_profile *profile, uint32_t frame);

/**
 * Makes the frame a root, with its subtree, merging it into the root of its name if there is one
 * (SampleContextTracker::promoteMergeContextSamplesTree). When a frame is merged into one that was
 * not listed, merged_into[frame] is set to that one, so that the caller can follow its samples.
 * `merged_into` may be NULL.
 */
PD_MUST_USE struct pd_error *pd_profile_promote(struct pd_profile *profile, uint32_t frame,
						uint32_t *merged_into);

/*
 * These build the tree anew, from the listed frames. Records that come to have the same path are
 * added up, and keep the checksum and attributes of the first.
 */

/** Only rebuilds the tree, which drops the frames that lead to no listed one. */
PD_MUST_USE struct pd_error *pd_profile_compact(struct pd_profile *profile);

struct pd_profile_rename {
	uint64_t from;		   /* a GUID; one that the profile lacks is passed over */
	struct pd_profile_name to; /* its text is copied */
};

/**
 * Applies all renames at once, in records, contexts, inlinees, call targets and the symbol list.
 */
PD_MUST_USE struct pd_error *pd_profile_rename(struct pd_profile *profile,
					       const struct pd_profile_rename *renames,
					       size_t count);

/**
 * Cuts each context whose total is below `threshold` to its last `depth` frames, at least 1
 * (SampleContextTrimmer::trimAndMergeColdContextProfiles).
 */
PD_MUST_USE struct pd_error *pd_profile_merge_cold(struct pd_profile *profile, uint64_t threshold,
						   uint32_t depth);

/** Leaves out the records whose total is below `threshold`; their longer contexts stay. */
PD_MUST_USE struct pd_error *pd_profile_trim(struct pd_profile *profile, uint64_t threshold,
					     bool roots_only);

/**
 * Turns contexts into inlinees of their callers, or into records of their own where the caller has
 * none (ProfileConverter::convertCSProfiles). The profile then has no contexts.
 */
PD_MUST_USE struct pd_error *pd_profile_nest(struct pd_profile *profile);

/** Sets each total to the sum of the frame's lines and inlinees. */
void pd_profile_sum_totals(struct pd_profile *profile);

/** Adds to `ret` one root for each function, with the lines of all its contexts. */
PD_MUST_USE struct pd_error *pd_profile_without_contexts(const struct pd_profile *profile,
							 struct pd_profile *ret);
