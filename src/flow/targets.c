#include "flow/targets.h"

#include "base/numbering.h"

/* A target gets the part of its entries that matches its time under this call. */
bool pd_flow_find_targets(const struct pd_flow_graph *graph, const struct pd_call_tree *tree,
			  struct pd_targets *targets)
{
	PD_FREE double *times = pd_alloc_array(graph->functions.count, sizeof(*times));
	PD_FREE double *totals = pd_alloc_array(graph->calls.count, sizeof(*totals));
	PD_SCOPED(pd_u64map) numbers = { 0 };
	if (!times || !totals)
		return false;
	pd_vec_each(activation, &tree->activations)
		times[activation->function] += activation->samples;
	pd_vec_each(activation, &tree->activations) {
		const uint32_t call = activation->call, callee = activation->function;
		if (call == PD_NONE || graph->calls.items[call].target || !activation->samples)
			continue;
		const uint32_t number = pd_u64map_number(&numbers, pd_pair(call, callee));
		if (number == PD_NONE ||
		    (number == targets->count &&
		     !pd_vec_push(targets, (struct pd_target){ call, callee, 0 })))
			return false;
		const double calls =
			pd_flow_entries(graph, callee) * activation->samples / times[callee];
		targets->items[number].share += calls;
		totals[call] += calls;
	}
	pd_vec_each(target, targets)
		target->share /= totals[target->call];
	return pd_vec_sort_by_key(targets);
}
