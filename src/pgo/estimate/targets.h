/* The targets of indirect calls, and the share of the calls that each gets. */
#pragma once
#include "pgo/estimate/call_tree.h"

struct pd_target {
	uint64_t call;	   /* its number in the graph; the key by which targets are sorted */
	uint32_t function; /* numbered as in the stack edges, so it may be of another binary */
	double share;	   /* of the call's count; the shares of a call add up to 1 or less */
};

/** Sorted by call. */
struct pd_targets {
	struct pd_target *items;
	size_t count, capacity;
};

/**
 * Lists the targets of each indirect call. The graph must be solved, and `targets` zeroed. False
 * when memory runs out.
 */
PD_MUST_USE bool pd_flow_find_targets(const struct pd_flow_graph *graph,
				      const struct pd_call_tree *tree, struct pd_targets *targets);
