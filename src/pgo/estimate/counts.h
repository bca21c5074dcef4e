/* Turns a solved graph into the runs and branches that branch records would have given. */
#pragma once
#include "pgo/estimate/call_tree.h"

/**
 * Writes the counts. Adds to samples->runs and samples->branches, and to samples->contexts if
 * `with_contexts` is set. False when memory runs out.
 */
PD_MUST_USE bool pd_flow_write_counts(const struct pd_flow_graph *graph,
				      const struct pd_call_tree *tree, bool with_contexts,
				      struct pd_samples *samples);
