/* Estimates the count of each block and edge of a graph from the samples on its instructions. */
#pragma once
#include "base/error.h"
#include "pgo/estimate/graph.h"
#include "pgo/estimate/model.h"

/** Sets the counts of a linked graph. They have no unit: only their ratios mean anything. */
PD_MUST_USE struct pd_error *pd_flow_solve(struct pd_flow_graph *graph, uint32_t jobs);
/** The same with other constants than the fitted ones, for the program that fits them. */
PD_MUST_USE struct pd_error *pd_flow_solve_with(struct pd_flow_graph *graph,
						const struct pd_flow_model *model, uint32_t jobs);
