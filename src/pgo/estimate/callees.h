/* What the binary itself says of where the graph's calls go. */
#pragma once
#include "pgo/estimate/graph.h"
#include "pgo/samples/samples.h"

/**
 * For each region of the samples' code map, whether it belongs in the graph: it is a function that
 * was sampled, is on a stack, or is called from one. To be freed; NULL when memory runs out.
 */
bool *pd_regions_to_estimate(const struct pd_samples *samples);

/**
 * Follows each call of the graph through any stubs, and links it to its callee. A call through a
 * thunk or to an ifunc becomes an indirect one.
 */
void pd_flow_follow_calls(struct pd_flow_graph *graph, const struct pd_samples *samples);

/**
 * Maps the start of each function of the graph to 1 if a function that is not in the graph jumps to
 * it. False when memory runs out.
 */
PD_MUST_USE bool pd_find_unseen_jumps(const struct pd_flow_graph *graph,
				      const struct pd_instructions *code, struct pd_u64map *ret);
