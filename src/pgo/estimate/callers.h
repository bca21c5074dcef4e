/* What the solver should know of each function's callers, beyond the calls in the graph. */
#pragma once
#include "pgo/estimate/stack_edges.h"

/**
 * Sets `is_recursive` and `is_exported` on the graph's functions, and `stack_samples` on them and
 * on the calls whose callee is known. Calls into other binaries also get `outside_entries`. False
 * when memory runs out.
 */
PD_MUST_USE bool pd_flow_describe_callers(struct pd_flow_graph *graph,
					  const struct pd_samples *samples,
					  const struct pd_stack_edges *stack_edges);
