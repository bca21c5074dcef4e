/* Finds where the graph's calls go, as far as the binary's code and relocations tell. */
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
 * Marks the calls that the loader bound to another binary's function of the same name, so that they
 * leave the graph.
 */
void pd_flow_interpose(struct pd_flow_graph *graph, const struct pd_instructions *code,
		       const bool *is_interposed);

/** Does pd_mark_tail_callees for the code that is not in the graph. */
void pd_mark_unseen_jumps(const struct pd_flow_graph *graph, const struct pd_instructions *code,
			  struct pd_u64map *functions);
