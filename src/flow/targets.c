#include "flow/targets.h"

#include "base/numbering.h"

/* A smaller share of a call could come from the error of the counts alone. */
#define LEAST_FORCED_SHARE 0.25
/* If the two totals differ by more, calls leave this file or come from another. */
#define MOST_IMBALANCE 2

/* A target gets the part of its entries that matches its time under this call. */
static bool follow_stacks(const struct pd_flow_graph *graph, const struct pd_call_tree *tree,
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

/*
 * If one call makes 90% of the indirect calls, and one function takes 60% of the entries that
 * direct calls do not explain, then at least 50% are from the one to the other.
 */
static bool follow_counts(const struct pd_flow_graph *graph, struct pd_targets *targets)
{
	PD_FREE double *direct = pd_alloc_array(graph->functions.count, sizeof(*direct));
	if (!direct)
		return false;
	double calls = 0, entries = 0;
	pd_vec_each(call, &graph->calls) {
		if (!call->target)
			calls += pd_flow_calls(graph, call);
		else if (call->callee != PD_NONE)
			direct[call->callee] += pd_flow_calls(graph, call);
	}
	for (uint32_t i = 0; i < graph->functions.count; i++)
		entries += pd_flow_other_entries(graph, i, direct[i]);
	if (!calls || calls > MOST_IMBALANCE * entries || entries > MOST_IMBALANCE * calls)
		return true;
	for (size_t i = 0; i < graph->calls.count; i++) {
		const double of_calls = pd_flow_calls(graph, &graph->calls.items[i]) / calls;
		if (graph->calls.items[i].target || of_calls < LEAST_FORCED_SHARE)
			continue;
		for (uint32_t callee = 0; callee < graph->functions.count; callee++) {
			const double of_entries =
				pd_flow_other_entries(graph, callee, direct[callee]) / entries;
			const double share = (of_calls + of_entries - 1) / of_calls;
			if (share >= LEAST_FORCED_SHARE &&
			    !pd_vec_push(targets, (struct pd_target){ i, callee, share }))
				return false;
		}
	}
	return true;
}

bool pd_flow_find_targets(const struct pd_flow_graph *graph, const struct pd_call_tree *tree,
			  struct pd_targets *ret)
{
	return follow_stacks(graph, tree, ret) && (ret->count || follow_counts(graph, ret));
}
