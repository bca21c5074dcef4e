/* The one consumer of recordings: it finds each sample in the binary, and counts or drops it. */
#pragma once
#include "pgo/samples/mappings.h"
#include "pgo/samples/options.h"
#include "pgo/samples/unwind.h"

struct pd_counted_file {
	enum pd_file_kind kind;
	bool is_identified, is_mapped;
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
	PD_VEC(struct pd_counted_file)
	files; /* as the recording numbers them, up to the last seen */
	PD_VEC(struct pd_counted_event) events; /* likewise */
	bool has_branches; /* so samples without are dropped; preset if an earlier recording had */
	bool has_pids;
	uint64_t hits;	       /* samples in the binary without branches, even if dropped */
	uint64_t bare_offsets; /* stacks that start with what seems an offset in an unnamed file */
	bool has_offset_frames;
	bool has_unplaced_kernel;

	/* private */
	struct pd_sample sample;
	uint64_t first_time, last_time;
};

/** Makes the counter the consumer of its `recording`, which can then be read. */
PD_MUST_USE struct pd_error *pd_counter_start(struct pd_counter *counter);
PD_MUST_USE struct pd_error *pd_counter_finish(struct pd_counter *counter);
void pd_counter_deinit(struct pd_counter *counter);
