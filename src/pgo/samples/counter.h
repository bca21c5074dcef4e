/*
 * The consumer of a recording. It follows the mappings, finds each sample's addresses in the
 * binary, and then either adds the sample to the sums or notes why it was dropped. checks.h decides
 * afterwards whether the result can be trusted.
 */
#pragma once
#include "pgo/samples/mappings.h"
#include "pgo/samples/options.h"
#include "pgo/samples/unwind.h"

struct pd_counted_file {
	enum pd_file_kind kind;
	bool is_identified; /* `kind` is valid */
	bool is_mapped; /* an mmap event named it, and not just a frame or the list of build IDs */
};

struct pd_counted_event {
	uint64_t samples, in_binary;
	bool is_wanted;
};

/** For one recording. Set the first three members, and call pd_counter_start. */
struct pd_counter {
	struct pd_sums *sums;
	const struct pd_sample_options *options;
	const struct pd_identity *identity;

	struct pd_recording recording;
	struct pd_mappings mappings;
	struct pd_sample_summary summary;
	/* Indexed like the recording's files and events, as far as those have been met. */
	PD_VEC(struct pd_counted_file) files;
	PD_VEC(struct pd_counted_event) events;
	/* This or an earlier recording had branch records, so samples without them are dropped. */
	bool has_branches;
	bool has_pids; /* some sample named its process */
	uint64_t hits; /* samples in the binary without branches, even if dropped */
	/* Stacks in text whose first frame names no file, and looks like an offset in the binary.
	 */
	uint64_t bare_offsets;
	bool has_offset_frames;	  /* the text prints frames as file offsets, not as addresses */
	bool has_unplaced_kernel; /* the kernel's address was hidden from perf */

	/* private */
	struct pd_sample sample;	/* the current one, translated to offsets */
	uint64_t first_time, last_time; /* of the samples in the binary */
};

/** Makes the counter the consumer of its `recording`, which can then be read. */
PD_MUST_USE struct pd_error *pd_counter_start(struct pd_counter *counter);
PD_MUST_USE struct pd_error *pd_counter_finish(struct pd_counter *counter);
void pd_counter_deinit(struct pd_counter *counter);
