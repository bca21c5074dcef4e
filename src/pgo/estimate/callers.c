#include "pgo/estimate/callers.h"

#include <elf.h>

static bool is_visible(const struct pd_symbol *symbol)
{
	return !symbol || (symbol->binding != STB_LOCAL && symbol->visibility != STV_HIDDEN);
}

/* Divides the entries of each function of another binary among the calls that its stacks show. */
static bool divide_outside_entries(struct pd_flow_graph *graph,
				   const struct pd_stack_edges *stack_edges)
{
	const struct pd_outside *outside = &stack_edges->outside;
	const size_t own = graph->functions.count;
	PD_FREE double *samples = pd_alloc_array(outside->functions.count, sizeof(*samples));
	if (!samples)
		return false;
	pd_vec_each(seen, &stack_edges->list) {
		if (seen->has_frame && seen->function >= own)
			samples[seen->function - own] += seen->samples;
	}
	pd_vec_each(seen, &stack_edges->list) {
		if (!seen->has_frame || seen->function < own || seen->samples == 0)
			continue;
		struct pd_flow_call *call = &graph->calls.items[seen->call];
		if (call->callee != PD_NONE)
			continue;
		call->stack_samples += seen->samples;
		call->outside_entries += outside->functions.items[seen->function - own].entries *
					 seen->samples / samples[seen->function - own];
	}
	return true;
}

bool pd_flow_describe_callers(struct pd_flow_graph *graph, const struct pd_samples *samples,
			      const struct pd_stack_edges *stack_edges)
{
	/* Other binaries seldom call the functions of a program by their names. */
	const bool is_program = pd_elf_find(samples->code.elf, ".interp", NULL);
	pd_vec_each(function, &graph->functions)
		function->is_exported =
			!is_program &&
			is_visible(pd_region_at(&samples->code.map, function->start)->symbol);
	pd_vec_each(call, &graph->calls) {
		if (call->callee == graph->blocks.items[call->block].function)
			graph->functions.items[call->callee].is_recursive = true;
	}
	/* Only a function that has its frame comes right after the call that entered it. */
	pd_vec_each(seen, &stack_edges->list) {
		if (!seen->has_frame || seen->function >= graph->functions.count)
			continue;
		graph->functions.items[seen->function].stack_samples += seen->samples;
		if (seen->call != PD_NONE &&
		    graph->calls.items[seen->call].callee == seen->function)
			graph->calls.items[seen->call].stack_samples += seen->samples;
	}
	return divide_outside_entries(graph, stack_edges);
}
