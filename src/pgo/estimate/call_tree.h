/*
 * Sampled call stacks, checked against the code. A stack lacks the callers that left by a tail
 * call, and the last one where the sampled function has no frame. Such a gap is filled when just
 * one call fits it, and otherwise the stack is cut there.
 */
#pragma once
#include "pgo/estimate/graph.h"
#include "pgo/samples/samples.h"

/** A function under one call stack. A parent comes before its children. */
struct pd_activation {
	uint32_t parent, call; /* PD_NONE for both where the caller is unknown */
	uint32_t function;
	double samples; /* with those of its callees */
};

/** How much was seen of a block in one activation. */
struct pd_sighting {
	uint32_t activation, block;
	double samples;
};

struct pd_call_tree {
	PD_VEC(struct pd_activation) activations; /* number n is function n without a caller */
	PD_VEC(struct pd_sighting) sightings;
	double samples, placed; /* in all, and those whose caller is known */
};

/**
 * From the hits and contexts alone. Sets `has_other_callers` in the graph, which is linked. `ret`
 * starts zeroed. False when memory runs out.
 */
PD_MUST_USE bool pd_call_tree_build(struct pd_flow_graph *graph, const struct pd_samples *samples,
				    struct pd_call_tree *ret);
void pd_call_tree_deinit(struct pd_call_tree *tree);
