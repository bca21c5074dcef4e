/*
 * The consumer of the recordings. It either adds a sample to the sums of the binaries in which
 * addresses.h finds it, or notes why it was dropped. checks.h decides after each recording whether
 * the result can be trusted.
 *
 * A sample weighs as much as its period, since that is the time or the work that it stands for.
 */
#pragma once
#include "pgo/samples/addresses.h"
#include "pgo/samples/events.h"
#include "pgo/samples/kernel.h"
#include "pgo/samples/unwind.h"

/** What one recording has for one binary. */
struct pd_binary_part {
	/* Of the dropped samples, it counts only those that do not fit the binary's code. */
	struct pd_sample_summary summary;
	uint64_t hits;			/* samples in it without branches, even if dropped */
	uint64_t first_time, last_time; /* of the samples in it; both 0 before the first */
};

/** The state of counting samples on one binary. */
struct pd_tally {
	struct pd_sums sums;
	struct pd_binary_part part; /* of the current recording */
};

/** What all recordings add up to. Set the first member; the rest starts zeroed. */
struct pd_totals {
	struct pd_binaries *binaries;
	/* Indexed like the binaries; NULL where none was needed. */
	PD_VEC(struct pd_tally *) tallies;
	/* Some recording had branch records, so samples without them are dropped. */
	bool has_branches;
	uint64_t weight;			/* of the samples that were used */
	uint64_t least_period, greatest_period; /* of the samples that have one, or 0 */
	bool lacks_periods;			/* some sample has none */

	/* private */
	bool ignores_periods;
};

struct pd_counted_event {
	uint64_t samples, in_binary;
	enum pd_quantity quantity;
	bool is_named; /* by --event */
	bool is_precise;
};

/** For one recording. Set the first member, and call pd_counter_start. */
struct pd_counter {
	struct pd_totals *totals;

	struct pd_binaries *binaries;
	struct pd_recording recording;
	struct pd_locator locator;
	struct pd_sample_summary summary;	/* of all binaries */
	PD_VEC(struct pd_counted_event) events; /* indexed like the recording's, as far as met */
	bool has_pids;				/* some sample named its process */
	uint64_t hits; /* samples in the binaries without branches, even if dropped */
	struct pd_addresses addresses; /* of the current sample */

	/* private */
	struct pd_kernel_sample unpatched;
};

/** Makes the counter the consumer of its `recording`, which can then be read. */
PD_MUST_USE struct pd_error *pd_counter_start(struct pd_counter *counter);
PD_MUST_USE struct pd_error *pd_counter_finish(struct pd_counter *counter);
void pd_counter_deinit(struct pd_counter *counter);
void pd_totals_deinit(struct pd_totals *totals);

/** Declares `tally`, a pointer to a pointer to each one that exists. */
#define pd_each_tally(tally, totals)           \
	pd_vec_each(tally, &(totals)->tallies) \
		if (*tally)
