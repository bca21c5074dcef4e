/*
 * The likeliest counts of blocks and edges, given the samples, among those where what enters a
 * block leaves it and a function is entered as often as it is called.
 */
#pragma once
#include "base/error.h"
#include "pgo/estimate/graph.h"

/** Sets the counts of a linked graph. Only their ratios mean anything. */
PD_MUST_USE struct pd_error *pd_flow_solve(struct pd_flow_graph *graph, uint32_t jobs);
