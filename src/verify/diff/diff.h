/* What changed between two builds, as far as a profile is concerned. */
#pragma once
#include "probes/records/probe_set.h"
#include "verify/diff/inventory.h"

enum pd_function_change_kind {
	PD_ADDED,
	PD_REMOVED,
	PD_CHECKSUM_CHANGED,
	PD_CODE_CHANGED, /* the same checksum, with other probes or inlining: no difference */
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
	bool numbering_differs; /* one compiler is clang 19 or later, and the other is not */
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

static inline const struct pd_function_summary *
pd_change_subject(const struct pd_function_change *change)
{
	return change->new ? change->new : change->old;
}

/** A stable name: "added". */
const char *pd_change_name(enum pd_function_change_kind kind);
