/*
 * Finds where indirect calls go, which timer samples do not record.
 *
 * Call stacks name the targets of the calls that they show. The other calls are matched with the
 * functions that are entered more often than their known callers explain. Both are put in pools:
 * one for each slot of the vtables, and one for all other function pointers. Within a pool, every
 * call is taken to go to the functions in proportion to their unexplained entries.
 *
 * For example, calls through slot 2 are made 100 times, and of the functions in that slot, f has 80
 * unexplained entries and g has 20. Each of the calls gets f as a target, with a share of 0.8. The
 * share of g is too small to be named.
 */
#include "pgo/estimate/targets.h"

#include <assert.h>

#include "base/numbering.h"

/* The compiler promotes no target with a smaller share, and such a guess is more often wrong. */
#define MIN_INFERRED_SHARE 0.3
/* The error of the estimate alone can make a pool's calls and entries differ by this factor. */
#define MAX_IMBALANCE 3

/*
 * Samples measure time, and a slow target is not a frequent one. So a target's weight is a number
 * of entries: if a third of its samples are under this call, a third of its entries are too.
 */
static bool targets_from_stacks(const struct pd_flow_graph *graph, const struct pd_call_tree *tree,
				struct pd_targets *targets)
{
	PD_FREE double *times = pd_alloc_array(graph->functions.count, sizeof(*times));
	PD_FREE double *totals = pd_alloc_array(graph->calls.count, sizeof(*totals));
	PD_SCOPED(pd_u64map) numbers = { 0 };
	if (!times || !totals)
		return false;
	pd_vec_each(node, &tree->nodes)
		times[node->function] += node->samples;
	pd_vec_each(node, &tree->nodes) {
		const uint32_t call = node->call, callee = node->function;
		if (call == PD_NONE || graph->calls.items[call].target || node->samples == 0)
			continue;
		const uint32_t number = pd_u64map_number(&numbers, pd_pair(call, callee));
		if (number == PD_NONE ||
		    (number == targets->count &&
		     !pd_vec_push(targets, (struct pd_target){ call, callee, 0 })))
			return false;
		const double calls = pd_flow_entries(graph, callee) * node->samples / times[callee];
		targets->items[number].share += calls;
		totals[call] += calls;
	}
	pd_vec_each(target, targets)
		target->share /= totals[target->call];
	return pd_vec_sort_by_key(targets);
}

/* The indirect calls without known targets that use one slot, and the functions in that slot. */
struct pool {
	double calls, entries; /* the total of those calls, and of the unexplained entries */
	uint32_t likeliest[3]; /* the functions with MIN_INFERRED_SHARE; four cannot have it */
	uint32_t count;
};

struct inference {
	const struct pd_flow_graph *graph;
	const struct pd_targets *seen; /* those that stacks show */
	double *unexplained_entries;   /* for each function */
	struct pool *pools;	       /* by slot */
};

static void inference_deinit(struct inference *inference)
{
	free(inference->unexplained_entries);
	free(inference->pools);
}

static void find_unexplained_entries(const struct inference *inference)
{
	const struct pd_flow_graph *graph = inference->graph;
	/* The array first sums the known calls to each function. */
	double *explained = inference->unexplained_entries;
	pd_vec_each(call, &graph->calls) {
		if (call->callee != PD_NONE)
			explained[call->callee] += pd_flow_calls(graph, call);
	}
	pd_vec_each(target, inference->seen)
		explained[target->function] +=
			target->share * pd_flow_calls(graph, &graph->calls.items[target->call]);
	for (uint32_t i = 0; i < graph->functions.count; i++)
		inference->unexplained_entries[i] = pd_flow_other_entries(graph, i, explained[i]);
}

static bool lacks_targets(const struct inference *inference, size_t call)
{
	return !inference->graph->calls.items[call].target &&
	       pd_vec_count_below(inference->seen, call) ==
		       pd_vec_count_up_to(inference->seen, call);
}

static double share_of(const struct inference *inference, const struct pool *pool,
		       uint32_t function)
{
	/*
	 * Far more entries than calls mean that another binary calls these functions, as qsort
	 * does, so nothing is guessed. Far more calls than entries mean that the calls leave this
	 * binary, so the shares are reduced.
	 */
	if (pool->calls == 0 || pool->entries > MAX_IMBALANCE * pool->calls)
		return 0;
	return inference->unexplained_entries[function] /
	       PD_MAX(pool->entries, pool->calls / MAX_IMBALANCE);
}

static void fill_pools(const struct inference *inference)
{
	const struct pd_flow_graph *graph = inference->graph;
	for (size_t i = 0; i < graph->calls.count; i++) {
		if (lacks_targets(inference, i))
			inference->pools[graph->calls.items[i].slot].calls +=
				pd_flow_calls(graph, &graph->calls.items[i]);
	}
	for (uint32_t i = 0; i < graph->functions.count; i++)
		inference->pools[graph->functions.items[i].slot].entries +=
			inference->unexplained_entries[i];
	for (uint32_t i = 0; i < graph->functions.count; i++) {
		struct pool *pool = &inference->pools[graph->functions.items[i].slot];
		if (share_of(inference, pool, i) >= MIN_INFERRED_SHARE) {
			assert(pool->count < PD_COUNT(pool->likeliest));
			pool->likeliest[pool->count++] = i;
		}
	}
}

/* Gives each call that no stack shows the likeliest functions of its pool, unless it barely ran. */
static bool infer_targets(const struct pd_flow_graph *graph, struct pd_targets *targets)
{
	PD_SCOPED(inference) inference = {
		.graph = graph,
		.seen = targets,
		.unexplained_entries = pd_alloc_array(graph->functions.count, sizeof(double)),
		.pools = pd_alloc_array(PD_FLOW_SLOTS, sizeof(struct pool)),
	};
	PD_FREE_VEC struct pd_targets inferred = { 0 };
	if (!inference.unexplained_entries || !inference.pools)
		return false;
	find_unexplained_entries(&inference);
	fill_pools(&inference);
	for (size_t call = 0; call < graph->calls.count; call++) {
		const struct pool *pool = &inference.pools[graph->calls.items[call].slot];
		if (!pool->count || !lacks_targets(&inference, call) ||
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
	return targets_from_stacks(graph, tree, targets) && infer_targets(graph, targets);
}
