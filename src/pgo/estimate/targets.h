/* Where indirect calls go. */
#pragma once
#include "pgo/estimate/call_tree.h"

struct pd_target {
	uint64_t call; /* its number in the graph */
	uint32_t function;
	double share; /* of the call's count; what is left over has no known target */
};

/** By call. */
struct pd_targets {
	struct pd_target *items;
	size_t count, capacity;
	size_t inferred; /* calls whose targets no stack shows */
};

/**
 * From the call stacks, and for the calls that those do not show, from vtables and the entries that
 * nothing else explains. `targets` starts zeroed. False when memory runs out.
 */
PD_MUST_USE bool pd_flow_find_targets(const struct pd_flow_graph *graph,
				      const struct pd_call_tree *tree, struct pd_targets *targets);
