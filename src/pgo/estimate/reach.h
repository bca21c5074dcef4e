/* The last step of building a function's graph: making sure that flow can pass every block. */
#pragma once
#include "pgo/estimate/graph.h"

/**
 * Completes the graph's last function. It marks padding, gives every other block a way in from
 * outside and a way out, and sets each instruction's `has_frame`. False when memory runs out.
 */
PD_MUST_USE bool pd_flow_connect(struct pd_flow_graph *graph);
