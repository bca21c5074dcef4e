/*
 * What samples say about how often a block ran. A timer's interrupt waits for the oldest
 * instruction in flight, so the samples at an address measure the instruction that ran before it:
 * they are the block's count times that instruction's cost. The cost is not known, only its spread
 * for each class of instruction, and the spread has a long tail of cache misses and mispredictions.
 */
#pragma once
#include "pgo/estimate/graph.h"

/**
 * How unlikely a count is, as a sum of these:
 *     weight * log(count + offset)
 * less `support * log(count)` for the whole block. One term is least where the count explains its
 * samples, and grows only with the logarithm, so that no one instruction can outvote the rest.
 */
struct pd_term {
	float weight, offset;
};

struct pd_likelihood {
	PD_VEC(struct pd_term) terms;
	struct pd_block_likelihood {
		uint32_t end_term;
		float support;
		float density; /* samples for each instruction */
	} * blocks;	       /* from the function's first */
};

/** `ret` starts zeroed. False when memory runs out. */
PD_MUST_USE bool pd_likelihood_gather(const struct pd_flow_graph *graph,
				      const struct pd_flow_function *function,
				      struct pd_likelihood *ret);
void pd_likelihood_deinit(struct pd_likelihood *likelihood);
