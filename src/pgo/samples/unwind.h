/*
 * Turns one sample's branch records into runs and branches. Between the target of one branch and
 * the source of the next, the code ran straight: a->b followed by c->d gives the run b-c.
 *
 * The call stack gives the context only at the moment of the sample. So the branches are replayed
 * from the newest to the oldest, undoing each: a call pops a frame, and a return pushes the call
 * that it returned to. With the stack [main] and a newest branch that returns from f to main, the
 * run before that branch is in the context [main calls f].
 */
#pragma once
#include "pgo/samples/sums.h"

/** Offsets of instructions, or PD_EXTERNAL. */
struct pd_branch {
	uint32_t from, to;
	struct pd_file_place outside; /* of the end that is PD_EXTERNAL; unset if neither is */
};

struct pd_sample {
	PD_VEC(struct pd_branch) branches;   /* newest first; each has an end in the binary */
	PD_VEC(uint32_t) stack;		     /* the instruction, then return addresses outwards */
	PD_VEC(struct pd_file_place) places; /* of each of those, in whichever file */
	uint64_t repeat;		     /* how many equal samples it stands for */
	uint64_t weight;		   /* the sum of their periods, which is what is counted */
	struct pd_sample_summary *summary; /* counts what contradicts the instructions */
};

/** Counts the sample in the empty context. */
void pd_count_flat(struct pd_sums *sums, const struct pd_sample *sample);
/** Replays the branches backwards from the call stack, which is not empty. */
void pd_count_in_context(struct pd_sums *sums, const struct pd_sample *sample);
/** The calls that led to the instruction, as far as the stack makes sense. */
uint32_t pd_context_of_stack(struct pd_sums *sums, const struct pd_sample *sample);
