/*
 * Builds a calling context tree from call stacks that have gaps. Between each call on a stack and
 * the function after it goes the route that routes.c found. Where it found none, the stack is cut,
 * and the function counts as having an unknown caller.
 *
 * For example, a sample in c has the stack "main calls b", and b ends with a jump to c. The tree
 * gets the path main, b, c.
 */
#include "pgo/estimate/call_tree.h"

#include <assert.h>

#include "base/numbering.h"

struct builder {
	const struct pd_flow_graph *graph;
	const struct pd_samples *samples;
	const struct pd_stack_edges *stack_edges;
	struct pd_call_tree *tree;
	uint32_t *callers; /* for each context, the node that made its innermost call */
	/* A child has a key of three parts, so its parent and call are first given one number. */
	struct pd_u64map call_sites;
	struct pd_u64map children;	/* from that number and a function to the node */
	struct pd_u64map block_samples; /* from a node and a block to their entry in the tree */
	bool keeps_gaps, out_of_memory;
};

static void builder_deinit(struct builder *builder)
{
	free(builder->callers);
	pd_u64map_deinit(&builder->call_sites);
	pd_u64map_deinit(&builder->children);
	pd_u64map_deinit(&builder->block_samples);
}

/* Adds samples to the node for `function` under `call` of `parent`, and returns that node. */
static uint32_t add_to_child(struct builder *builder, uint32_t parent, uint32_t call,
			     uint32_t function, double samples)
{
	struct pd_call_tree *tree = builder->tree;
	assert(parent < tree->nodes.count);
	const uint32_t site = pd_u64map_number(&builder->call_sites, pd_pair(parent, call));
	uint32_t *child =
		site == PD_NONE ? NULL : pd_u64map_at(&builder->children, pd_pair(site, function));
	if (!child || !pd_vec_reserve(&tree->nodes, 1)) {
		builder->out_of_memory = true;
		return function;
	}
	if (*child == PD_NONE) {
		*child = (uint32_t)tree->nodes.count++;
		tree->nodes.items[*child] = (struct pd_call_node){ parent, call, function, 0 };
	}
	tree->nodes.items[*child].samples += samples;
	return *child;
}

static void add_block_samples(struct builder *builder, uint32_t node, uint32_t block,
			      double samples)
{
	struct pd_call_tree *tree = builder->tree;
	const uint32_t number = pd_u64map_number(&builder->block_samples, pd_pair(node, block));
	if (number == PD_NONE || number > tree->block_samples.count ||
	    (number == tree->block_samples.count &&
	     !pd_vec_push(&tree->block_samples, (struct pd_block_samples){ node, block, 0 })))
		builder->out_of_memory = true;
	else
		tree->block_samples.items[number].samples += samples;
}

static uint32_t add_to_root(struct builder *builder, uint32_t function, double samples)
{
	builder->tree->nodes.items[function].samples += samples;
	return function;
}

/*
 * Samples in the callee show that the call's block ran in this context, but not how often, so
 * together they count as one.
 */
static void add_call_samples(struct builder *builder, uint32_t node, uint32_t call, double samples)
{
	add_block_samples(builder, node, builder->graph->calls.items[call].block,
			  PD_MIN(samples, 1));
}

/* Adds the samples along the steps of a route that starts in `node`, and returns its last node. */
static uint32_t follow_route(struct builder *builder, const struct pd_route *route, uint32_t node,
			     double samples, bool starts_on_stack)
{
	for (uint32_t i = route->first_step; i < route->end_step; i++) {
		const struct pd_route_step step = builder->tree->routes.steps.items[i];
		if (i > route->first_step || !starts_on_stack)
			add_call_samples(builder, node, step.call, samples);
		node = add_to_child(builder, node, step.call, step.function, samples);
	}
	return node;
}

static uint32_t first_caller(const struct builder *builder, const struct pd_route *route)
{
	const struct pd_flow_graph *graph = builder->graph;
	const uint32_t call = builder->tree->routes.steps.items[route->first_step].call;
	return graph->blocks.items[graph->calls.items[call].block].function;
}

/*
 * Finds the node of a function that a stack shows under a context, and adds the samples to it.
 * Returns PD_NONE if the stack does not show who called the function.
 */
static uint32_t node_of(struct builder *builder, uint32_t context, uint32_t stack_edge,
			double samples)
{
	const struct pd_stack_edge *seen = &builder->stack_edges->list.items[stack_edge];
	const struct pd_route *route = &builder->tree->routes.of_stack_edges[stack_edge];
	uint32_t node = builder->callers[context];
	if (route->first_step == route->end_step)
		return builder->keeps_gaps && seen->has_frame && seen->call != PD_NONE
			       ? add_to_child(builder, node, seen->call, seen->function, samples)
			       : PD_NONE;
	if (!seen->has_frame) {
		const struct pd_route *outer =
			route->from == PD_NONE ? NULL
					       : &builder->tree->routes.of_stack_edges[route->from];
		const uint32_t caller = first_caller(builder, route);
		node = !outer ? add_to_child(builder, node, seen->call, caller, samples)
		       : outer->first_step < outer->end_step
			       ? follow_route(builder, outer, node, samples, true)
			       : add_to_root(builder, caller, samples);
	}
	return follow_route(builder, route, node, samples, seen->has_frame);
}

/* Finds the place of each sampled context in the tree, from the outermost call inwards. */
static void follow_stacks(struct builder *builder)
{
	for (size_t i = 1; i < builder->samples->contexts.count; i++) {
		const struct pd_stack_call *context = &builder->stack_edges->contexts[i];
		if (context->call == PD_NONE)
			continue;
		const uint32_t block = builder->graph->calls.items[context->call].block;
		uint32_t caller = node_of(builder, builder->samples->contexts.items[i].parent,
					  context->stack_edge, context->samples);
		if (caller == PD_NONE)
			caller = add_to_root(builder, builder->graph->blocks.items[block].function,
					     context->samples);
		builder->callers[i] = caller;
		add_call_samples(builder, caller, context->call, context->samples);
	}
}

/*
 * Adds the sampled instructions. One that has neither a frame nor a known caller is left out: it
 * is no sign of an unknown caller, and the function's other samples show the real ones.
 */
static void follow_hits(struct builder *builder)
{
	for (size_t i = 0; i < builder->samples->hits.count; i++) {
		const struct pd_hit *hit = &builder->samples->hits.items[i];
		const struct pd_stack_hit at = builder->stack_edges->hits[i];
		if (at.stack_edge == PD_NONE)
			continue;
		const struct pd_stack_edge *seen = &builder->stack_edges->list.items[at.stack_edge];
		const double samples = (double)hit->count;
		uint32_t node = node_of(builder, hit->context, at.stack_edge, samples);
		builder->tree->samples += samples;
		if (node != PD_NONE)
			builder->tree->samples_with_caller += samples;
		else if (seen->has_frame)
			node = add_to_root(builder, seen->function, samples);
		if (node != PD_NONE)
			add_block_samples(builder, node, at.block, samples);
	}
}

/* Lists the calls into other binaries, and the calls after which something stays unexplained. */
static bool add_open_ends(struct builder *builder)
{
	const struct pd_stack_edges *stack_edges = builder->stack_edges;
	struct pd_call_tree *tree = builder->tree;
	for (size_t i = 0; i < builder->graph->calls.count; i++)
		tree->has_unknown_targets[i] = stack_edges->leads_elsewhere[i];
	for (size_t i = 0; i < stack_edges->list.count; i++) {
		const struct pd_stack_edge *seen = &stack_edges->list.items[i];
		const struct pd_route *route = &builder->tree->routes.of_stack_edges[i];
		if (route->first_step == route->end_step) {
			if (seen->call != PD_NONE && seen->has_frame)
				tree->has_unknown_targets[seen->call] = true;
		} else if (seen->function >= builder->graph->functions.count) {
			const struct pd_route_step last =
				builder->tree->routes.steps.items[route->end_step - 1];
			if (!pd_vec_push(&tree->outside_calls,
					 (struct pd_outside_call){ last.call, last.function,
								   seen->samples }))
				return false;
		}
	}
	return true;
}

bool pd_call_tree_build(const struct pd_flow_graph *graph, const struct pd_samples *samples,
			const struct pd_stack_edges *stack_edges, bool keeps_gaps,
			struct pd_call_tree *ret)
{
	PD_SCOPED(builder) builder = {
		.graph = graph,
		.samples = samples,
		.stack_edges = stack_edges,
		.tree = ret,
		.keeps_gaps = keeps_gaps,
		.callers = pd_alloc_array(samples->contexts.count + 1, sizeof(*builder.callers)),
	};
	ret->stack_edges = stack_edges;
	ret->has_unknown_targets = pd_alloc_array(graph->calls.count, sizeof(bool));
	if (!builder.callers || !ret->has_unknown_targets ||
	    !pd_routes_find(graph, stack_edges, &samples->code, &ret->routes))
		return false;
	for (uint32_t i = 0; i < graph->functions.count; i++) {
		if (!pd_vec_push(&ret->nodes, (struct pd_call_node){ PD_NONE, PD_NONE, i, 0 }))
			return false;
	}
	follow_stacks(&builder);
	follow_hits(&builder);
	return !builder.out_of_memory && add_open_ends(&builder);
}

void pd_call_tree_deinit(struct pd_call_tree *tree)
{
	pd_routes_deinit(&tree->routes);
	pd_vec_free(&tree->nodes);
	pd_vec_free(&tree->block_samples);
	pd_vec_free(&tree->outside_calls);
	free(tree->has_unknown_targets);
}
