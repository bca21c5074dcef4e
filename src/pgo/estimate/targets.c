#include "pgo/estimate/targets.h"

#include "base/numbering.h"

/* The compiler promotes no call for less, and a smaller share is less likely to be right. */
#define LEAST_INFERRED_SHARE 0.3
/* Totals of calls and of entries can differ by this factor through their error alone. */
#define MAX_IMBALANCE 3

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
		if (call == PD_NONE || graph->calls.items[call].target || activation->samples == 0)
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

/* The indirect calls through one slot of vtables, or all the others, and where they may go. */
struct pool {
	double calls, entries;
	uint32_t likeliest[3]; /* no more can have LEAST_INFERRED_SHARE */
	uint32_t count;
};

struct inference {
	const struct pd_flow_graph *graph;
	const struct pd_targets *seen;
	double *open_entries; /* for each function: those that no known call explains */
	struct pool *pools;   /* by slot */
};

static void inference_deinit(struct inference *inference)
{
	free(inference->open_entries);
	free(inference->pools);
}

static void find_open_entries(const struct inference *inference)
{
	const struct pd_flow_graph *graph = inference->graph;
	double *explained = inference->open_entries;
	pd_vec_each(call, &graph->calls) {
		if (call->callee != PD_NONE)
			explained[call->callee] += pd_flow_calls(graph, call);
	}
	pd_vec_each(target, inference->seen)
		explained[target->function] +=
			target->share * pd_flow_calls(graph, &graph->calls.items[target->call]);
	for (uint32_t i = 0; i < graph->functions.count; i++)
		inference->open_entries[i] = pd_flow_other_entries(graph, i, explained[i]);
}

static bool is_open(const struct inference *inference, size_t call)
{
	return !inference->graph->calls.items[call].target &&
	       pd_vec_count_below(inference->seen, call) ==
		       pd_vec_count_up_to(inference->seen, call);
}

static double share_of(const struct inference *inference, const struct pool *pool,
		       uint32_t function)
{
	/* Too many entries come from other files, and too many calls go to them. */
	if (pool->calls == 0 || pool->entries > MAX_IMBALANCE * pool->calls)
		return 0;
	return inference->open_entries[function] /
	       PD_MAX(pool->entries, pool->calls / MAX_IMBALANCE);
}

static void fill_pools(const struct inference *inference)
{
	const struct pd_flow_graph *graph = inference->graph;
	for (size_t i = 0; i < graph->calls.count; i++) {
		if (is_open(inference, i))
			inference->pools[graph->calls.items[i].slot].calls +=
				pd_flow_calls(graph, &graph->calls.items[i]);
	}
	for (uint32_t i = 0; i < graph->functions.count; i++)
		inference->pools[graph->functions.items[i].slot].entries +=
			inference->open_entries[i];
	for (uint32_t i = 0; i < graph->functions.count; i++) {
		struct pool *pool = &inference->pools[graph->functions.items[i].slot];
		if (share_of(inference, pool, i) >= LEAST_INFERRED_SHARE)
			pool->likeliest[pool->count++] = i;
	}
}

/* Each call of a pool is taken to go to its functions as their entries are divided. */
static bool infer(const struct pd_flow_graph *graph, struct pd_targets *targets)
{
	PD_SCOPED(inference) inference = {
		.graph = graph,
		.seen = targets,
		.open_entries = pd_alloc_array(graph->functions.count, sizeof(double)),
		.pools = pd_alloc_array(PD_FLOW_SLOTS, sizeof(struct pool)),
	};
	PD_FREE_VEC struct pd_targets inferred = { 0 };
	if (!inference.open_entries || !inference.pools)
		return false;
	find_open_entries(&inference);
	fill_pools(&inference);
	for (size_t call = 0; call < graph->calls.count; call++) {
		const struct pool *pool = &inference.pools[graph->calls.items[call].slot];
		if (!pool->count || !is_open(&inference, call) ||
		    pd_flow_calls(graph, &graph->calls.items[call]) < 1)
			continue;
		targets->inferred++;
		for (uint32_t i = 0; i < pool->count; i++) {
			const uint32_t function = pool->likeliest[i];
			const struct pd_target target = { call, function,
							  share_of(&inference, pool, function) };
			if (!pd_vec_push(&inferred, target))
				return false;
		}
	}
	pd_vec_each(target, &inferred) {
		if (!pd_vec_push(targets, *target))
			return false;
	}
	return pd_vec_sort_by_key(targets);
}

bool pd_flow_find_targets(const struct pd_flow_graph *graph, const struct pd_call_tree *tree,
			  struct pd_targets *targets)
{
	return follow_stacks(graph, tree, targets) && infer(graph, targets);
}
