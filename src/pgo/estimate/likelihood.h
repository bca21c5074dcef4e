/* How well each possible count of a block would explain the block's samples. */
#pragma once
#include "pgo/estimate/graph.h"
#include "pgo/estimate/model.h"

/** The highest cost of an instruction that seems to stall, as a multiple of a plain one's. */
#define PD_STALL_COST 4.0

/** Adds weight * log(count + offset) to a block's loss, and so speaks against a high count. */
struct pd_loss_term {
	float weight, offset;
};

/**
 * The loss of a block is the negative logarithm of its count's likelihood: the sum of its terms,
 * less support * log(count). The support speaks against a low count.
 */
struct pd_block_likelihood {
	uint32_t end_term; /* its terms start where those of the block before end */
	float support;
	float mean_samples; /* over its instructions */
};

/** The losses of all the blocks of one function. */
struct pd_likelihood {
	PD_VEC(struct pd_loss_term) terms;
	struct pd_block_likelihood *blocks; /* from the function's first block on */
};

/**
 * Works out the losses of one function's blocks. `ret` starts zeroed. False when memory runs out.
 */
PD_MUST_USE bool pd_likelihood_build(const struct pd_flow_graph *graph,
				     const struct pd_flow_function *function,
				     const struct pd_flow_model *model, struct pd_likelihood *ret);
void pd_likelihood_deinit(struct pd_likelihood *likelihood);
