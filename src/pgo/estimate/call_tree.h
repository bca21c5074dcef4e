/* The sampled call stacks as a calling context tree, checked against the code. */
#pragma once
#include "pgo/estimate/routes.h"

/** A function in one calling context. A root stands for a function whose caller is unknown. */
struct pd_call_node {
	uint32_t parent; /* PD_NONE for a root */
	uint32_t call;	 /* the graph's call by which the parent enters it; PD_NONE for a root */
	uint32_t function;
	double samples; /* including those of its callees */
};

/** The samples that one block has in one node's context. */
struct pd_block_samples {
	uint32_t node, block;
	double samples;
};

/** Samples in a function of another binary, under the call of the graph that entered it. */
struct pd_outside_call {
	uint32_t call, function; /* the function is numbered as in the stack edges */
	double samples;
};

struct pd_call_tree {
	const struct pd_stack_edges *stack_edges;
	struct pd_routes routes;
	/* Node n is the root for function n. The others follow, each after its parent. */
	PD_VEC(struct pd_call_node) nodes;
	PD_VEC(struct pd_block_samples) block_samples;
	PD_VEC(struct pd_outside_call) outside_calls;
	/* For each call of the graph, whether it may have targets that the tree lacks. */
	bool *has_unknown_targets;
	double samples, samples_with_caller;
};

/**
 * With `keeps_gaps`, a stack goes on where it is unknown which frames it lacks. The graph must be
 * solved, and `ret` zeroed. It borrows `stack_edges`. False when memory runs out.
 */
PD_MUST_USE bool pd_call_tree_build(const struct pd_flow_graph *graph,
				    const struct pd_samples *samples,
				    const struct pd_stack_edges *stack_edges, bool keeps_gaps,
				    struct pd_call_tree *ret);
void pd_call_tree_deinit(struct pd_call_tree *tree);
