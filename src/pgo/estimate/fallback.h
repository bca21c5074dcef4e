/* The last check of a solved graph: that no function's samples have vanished from its counts. */
#pragma once
#include "pgo/estimate/graph.h"

/** Gives the simplest estimate to each function whose counts are far too low for its samples. */
void pd_flow_restore_lost_samples(struct pd_flow_graph *graph);
