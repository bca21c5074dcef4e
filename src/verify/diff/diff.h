/*
 * --diff: which functions were added, removed or changed between two builds. Functions are paired
 * by GUID, and addresses are ignored, since a profile does not depend on them.
 */
#pragma once
#include "probes/records/probe_set.h"
#include "verify/diff/inventory.h"

enum pd_function_change_kind {
	PD_ADDED,
	PD_REMOVED,
	PD_CHECKSUM_CHANGED,
	/*
	 * The checksum is the same, but the probes or the inlining differ. A profile still applies,
	 * so this alone does not make the builds differ.
	 */
	PD_CODE_CHANGED,
	PD_CHANGE_KINDS,
};

/** A function whose number of inlined copies in another has changed. */
struct pd_inlining_change {
	uint64_t guid;
	struct pd_bytes name; /* may be empty */
	uint64_t old_copies, new_copies;
};

struct pd_function_change {
	enum pd_function_change_kind kind;
	const struct pd_function_summary *old, *new; /* NULL on the side that lacks the function */
	size_t first_inlining, inlinings;	     /* in pd_diff.inlinings */
};

/** One of the two builds. Zero-initialised is empty. */
struct pd_build {
	struct pd_binary *binary;
	struct pd_inventory inventory;
	struct pd_stat_sums sums; /* no modules if there is no .llvm_stats */
	bool is_loaded;
};

struct pd_diff {
	const struct pd_build *old, *new;
	PD_VEC(struct pd_function_change) changes; /* by kind, then name */
	PD_VEC(struct pd_inlining_change) inlinings;
	size_t counts[PD_CHANGE_KINDS];
	/*
	 * Only one of the compilers numbers calls and blocks in one sequence, as clang 19 and later
	 * do.
	 */
	bool numbering_differs;
};

void pd_build_deinit(struct pd_build *build);

/**
 * Loads the builds that are not loaded, and compares the functions that pass `filter`.
 * `ret` may be deinitialised even after a failure.
 */
PD_MUST_USE struct pd_error *pd_diff_builds(struct pd_build *old, struct pd_build *new,
					    const struct pd_filter *filter, struct pd_diff *ret);
void pd_diff_deinit(struct pd_diff *diff);

static inline bool pd_diff_differs(const struct pd_diff *diff)
{
	return diff->changes.count > diff->counts[PD_CODE_CHANGED];
}

/** The function as the new build has it or, if it was removed, as the old one had it. */
static inline const struct pd_function_summary *
pd_change_subject(const struct pd_function_change *change)
{
	return change->new ? change->new : change->old;
}

/** The name in reports, such as "added". Scripts rely on it. */
const char *pd_change_name(enum pd_function_change_kind kind);
