/* Where in the source a profile's samples are lost: by function, by call site and by file. */
#pragma once
#include "binary/probe_sites.h"
#include "pgo/staleness/staleness.h"

/** A call of a stale function that the build does not have at the same probe. */
struct pd_mismatched_call {
	uint64_t function;	       /* in staleness->lost_functions */
	uint32_t index;		       /* of its probe in the profile */
	struct pd_profile_name callee; /* the most called */
	pd_u128 samples; /* the call's count, and the totals of what was inlined there */
	const struct pd_probe_site *now; /* the same call in the build; NULL if it is gone */
	/*
	 * The source was changed after this line: that of the last call which kept its probe, or
	 * else the function's first. It is set only in a function's first mismatched call.
	 */
	uint32_t kept_line;
};

struct pd_source_loss {
	/* Only its file, which is empty for what the build does not locate. */
	struct pd_frame position;
	pd_u128 lost;
	size_t functions;
};

/** Zero-initialised is empty. It borrows from the profile, and not from any binary. */
struct pd_losses {
	/* Where each lost function is in the source, under its new name if that is trusted. */
	PD_VEC(struct pd_frame) positions;
	PD_VEC(struct pd_mismatched_call) calls; /* by function and index */
	PD_VEC(struct pd_source_loss) files;	 /* the worst first */

	/* private */
	struct pd_loss_locator *locator;
	struct pd_arena copies;
};

/**
 * Starts the search for losses. The profile must have been read whole. Only the functions in
 * `filter` count; it may be NULL.
 */
PD_MUST_USE struct pd_error *pd_losses_start(struct pd_losses *losses,
					     const struct pd_staleness *staleness,
					     const struct pd_filter *filter);
/** Looks in one file of the build for the functions that are not located yet. */
PD_MUST_USE struct pd_error *pd_losses_add(struct pd_losses *losses, struct pd_binary *binary);
/** Sums up the losses by file. Call it once, after adding the last file. */
PD_MUST_USE struct pd_error *pd_losses_finish(struct pd_losses *losses);
void pd_losses_deinit(struct pd_losses *losses);
