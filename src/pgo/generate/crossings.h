/*
 * Where contexts go on from one binary into another.
 *
 * Each binary is counted alone, so its contexts start where a stack entered it. The stacks say how
 * the samples of each such context divide among the calls that led there. If 30 samples of [parse]
 * are under main's call 2 and 10 under its call 5, then [main:2 @ parse] gets three quarters of the
 * counts of [parse], and [main:5 @ parse] the rest.
 *
 * A stack can lack a frame, so it is believed only where the call is known to reach the function.
 */
#pragma once
#include "pgo/generate/paths.h"
#include "pgo/samples/binaries.h"

/** Stands in place of a crossing's number, for a context that starts in its own binary. */
#define PD_NOT_CROSSED 0u

/** A call into another binary, in one context. */
struct pd_crossing {
	uint32_t part, site; /* where it is, in the profile of a part */
	uint32_t outer;	     /* the earlier crossing that led into that part, or PD_NOT_CROSSED */
};

/**
 * The fraction of a frame's counts that is under one crossing: the range from `from` up to `to`,
 * out of `whole`.
 */
struct pd_share {
	uint64_t key; /* the frame and the crossing */
	uint64_t from, to, whole;
};

/** The profile of one binary, before it is merged with the others. */
struct pd_profile_part {
	struct pd_samples *samples;
	struct pd_profile profile;
	struct pd_paths paths;
	/* They are sorted. A frame without any is divided like its parent. */
	PD_VEC(struct pd_share) shares;
};

/**
 * Zero-initialised but for `binaries`, it is empty. The parts must not move once they are filled.
 */
struct pd_profile_parts {
	const struct pd_binaries *binaries;
	struct pd_profile_part *items;
	size_t count, capacity;
	PD_VEC(struct pd_crossing) crossings; /* each after its outer one; the first is unused */

	/* private */
	uint32_t *contexts; /* for each call of the binaries' stacks, its context in its part */
};

void pd_profile_parts_deinit(struct pd_profile_parts *parts);

/**
 * Gives a part a context for each of its calls on the binaries' stacks. Call it before the part is
 * counted.
 */
PD_MUST_USE struct pd_error *pd_add_stack_contexts(struct pd_profile_parts *parts,
						   struct pd_profile_part *part);

/**
 * Finds the crossings and the shares, once all parts are counted. With `for_inlining`, a call
 * counts only if its binary was compiled from the callee's source too, since the compiler can
 * inline no others.
 */
PD_MUST_USE struct pd_error *pd_find_crossings(struct pd_profile_parts *parts, bool for_inlining);

/** The part of `count` that falls to a share. Those of all the shares of a frame add up to it. */
static inline uint64_t pd_share_of(const struct pd_share *share, uint64_t count)
{
	return (uint64_t)((pd_u128)count * share->to / share->whole -
			  (pd_u128)count * share->from / share->whole);
}
