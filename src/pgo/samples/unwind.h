/* From one sample to counts. probedump-formats(5) states the rules. */
#pragma once
#include "pgo/samples/sums.h"

/** Offsets of instructions, or PD_EXTERNAL. */
struct pd_branch {
	uint32_t from, to;
};

struct pd_sample {
	PD_VEC(struct pd_branch) branches; /* newest first; each has an end in the binary */
	PD_VEC(uint32_t) stack;		   /* the instruction, then return addresses outwards */
	uint64_t repeat;
	struct pd_sample_summary *summary; /* for what does not fit */
};

/** Counts the sample in the empty context. */
void pd_count_flat(struct pd_sums *sums, const struct pd_sample *sample);
/** Replays the branches backwards from the call stack, which is not empty. */
void pd_count_in_context(struct pd_sums *sums, const struct pd_sample *sample);
/** The calls that led to the instruction, as far as the stack makes sense. */
uint32_t pd_context_of_stack(struct pd_sums *sums, const struct pd_sample *sample);
