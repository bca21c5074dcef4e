/* The last step of recovering a function: what can be reached, and with what frame. */
#pragma once
#include "pgo/estimate/graph.h"

/**
 * For the graph's last function. Marks padding, adds edges from outside to what is not reached,
 * such as landing pads, and to outside from endless loops, and sets `has_frame`. False when memory
 * runs out.
 */
PD_MUST_USE bool pd_flow_connect(struct pd_flow_graph *graph);
