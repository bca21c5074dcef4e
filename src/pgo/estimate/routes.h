/* Puts back the calls and jumps that a call stack lacks, where the evidence leaves one choice. */
#pragma once
#include "pgo/estimate/stack_edges.h"

/** A call or a jump of the graph, and the function that it enters. */
struct pd_route_step {
	uint32_t call, function;
};

/**
 * How control came to the function of a stack edge: a range of steps, which is empty if that is not
 * certain. With a frame, the first step is the stack edge's own call. Without one, the steps start
 * in the function that made the missing call, and `from` is the stack edge of that function.
 */
struct pd_route {
	uint32_t first_step, end_step;
	uint32_t from; /* or PD_NONE */
};

struct pd_routes {
	struct pd_route *of_stack_edges;
	PD_VEC(struct pd_route_step) steps;
	/* Indirect calls that can have entered only one function, apart from those in `steps`. */
	PD_VEC(struct pd_route_step) sole_targets;
};

/**
 * Finds the route of each stack edge. The graph must be solved, and `ret` zeroed. False when memory
 * runs out.
 */
PD_MUST_USE bool pd_routes_find(const struct pd_flow_graph *graph,
				const struct pd_stack_edges *stack_edges,
				const struct pd_instructions *code, struct pd_routes *ret);
void pd_routes_deinit(struct pd_routes *routes);
