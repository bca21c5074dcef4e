/*
 * Divides the count of each indirect call among the targets that the call tree shows for it.
 *
 * Samples measure time, and a slow target is not a frequent one. So a target's weight is a number
 * of entries: if a third of its samples are under this call, a third of its entries are too. For
 * example, f is entered 30 times and g 10 times, and only by this call. They get 3/4 and 1/4 of it,
 * whichever has more samples.
 */
#include "pgo/estimate/targets.h"

#include "base/numbering.h"

struct weigher {
	const struct pd_flow_graph *graph;
	const struct pd_outside *outside;
	struct pd_targets *targets;
	double *samples; /* for each function */
	double *weights; /* for each call, the sum of those of its targets */
	struct pd_u64map numbers;
};

static void weigher_deinit(struct weigher *weigher)
{
	free(weigher->samples);
	free(weigher->weights);
	pd_u64map_deinit(&weigher->numbers);
}

static bool add_weight(struct weigher *weigher, uint32_t call, uint32_t callee, double samples)
{
	const struct pd_flow_graph *graph = weigher->graph;
	if (call == PD_NONE || graph->calls.items[call].target || samples == 0)
		return true;
	const uint32_t number =
		pd_vec_find_or_add(weigher->targets, &weigher->numbers, pd_pair(call, callee),
				   (struct pd_target){ call, callee, 0 });
	if (number == PD_NONE)
		return false;
	const double entries =
		callee < graph->functions.count
			? pd_flow_entries(graph, callee)
			: weigher->outside->functions.items[callee - graph->functions.count]
				  .entries;
	const double weight = entries * samples / weigher->samples[callee];
	weigher->targets->items[number].share += weight;
	weigher->weights[call] += weight;
	return true;
}

bool pd_flow_find_targets(const struct pd_flow_graph *graph, const struct pd_call_tree *tree,
			  struct pd_targets *targets)
{
	const struct pd_outside *outside = &tree->stack_edges->outside;
	PD_SCOPED(weigher) weigher = {
		.graph = graph,
		.outside = outside,
		.targets = targets,
		.samples = pd_alloc_array(graph->functions.count + outside->functions.count,
					  sizeof(double)),
		.weights = pd_alloc_array(graph->calls.count, sizeof(double)),
	};
	if (!weigher.samples || !weigher.weights)
		return false;
	pd_vec_each(node, &tree->nodes)
		weigher.samples[node->function] += node->samples;
	pd_vec_each(call, &tree->outside_calls)
		weigher.samples[call->function] += call->samples;
	pd_vec_each(node, &tree->nodes) {
		if (!add_weight(&weigher, node->call, node->function, node->samples))
			return false;
	}
	pd_vec_each(call, &tree->outside_calls) {
		if (!add_weight(&weigher, call->call, call->function, call->samples))
			return false;
	}
	/*
	 * If a call may have other targets too, the part of its count that the known ones do not
	 * explain is left for those.
	 */
	pd_vec_each(target, targets) {
		const double calls =
			tree->has_unknown_targets[target->call]
				? pd_flow_calls(graph, &graph->calls.items[target->call])
				: 0;
		if (target->share > 0)
			target->share /= PD_MAX(weigher.weights[target->call], calls);
	}
	pd_vec_each(sole, &tree->routes.sole_targets) {
		if (weigher.weights[sole->call] == 0 &&
		    !pd_vec_push(targets, (struct pd_target){ sole->call, sole->function, 1 }))
			return false;
	}
	return pd_vec_sort_by_key(targets);
}
