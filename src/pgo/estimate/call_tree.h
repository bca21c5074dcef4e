/* The sampled call stacks as a calling context tree, checked against the code. */
#pragma once
#include "pgo/estimate/graph.h"
#include "pgo/samples/samples.h"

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

struct pd_call_tree {
	/* Node n is the root for function n. The others follow, each after its parent. */
	PD_VEC(struct pd_call_node) nodes;
	PD_VEC(struct pd_block_samples) block_samples;
	double samples, samples_with_caller;
};

/**
 * Builds the tree from samples->hits and samples->contexts, and sets `has_other_callers` on the
 * graph's functions. The graph must be linked and `ret` zeroed. False when memory runs out.
 */
PD_MUST_USE bool pd_call_tree_build(struct pd_flow_graph *graph, const struct pd_samples *samples,
				    struct pd_call_tree *ret);
void pd_call_tree_deinit(struct pd_call_tree *tree);
