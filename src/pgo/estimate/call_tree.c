#include "pgo/estimate/call_tree.h"

#include "base/numbering.h"

#define SEVERAL (PD_NONE - 1)
#define ANY_FUNCTION PD_NONE

/* What is known of a sampled context. */
struct stack {
	double samples;
	uint32_t call, caller; /* its last call and the activation that made it, or PD_NONE */
};

struct builder {
	struct pd_flow_graph *graph;
	const struct pd_samples *samples;
	struct pd_call_tree *tree;
	struct stack *stacks;
	bool *is_jumped_to; /* for each function */
	/* By caller and callee, the one call or jump between them, or SEVERAL. */
	struct pd_u64map calls, jumps;
	struct pd_u64map returns;	      /* by activation and call, a number for the two */
	struct pd_u64map children, sightings; /* by that and function; by activation and block */
	bool out_of_memory;
};

static void builder_deinit(struct builder *builder)
{
	free(builder->stacks);
	free(builder->is_jumped_to);
	pd_u64map_deinit(&builder->calls);
	pd_u64map_deinit(&builder->jumps);
	pd_u64map_deinit(&builder->returns);
	pd_u64map_deinit(&builder->children);
	pd_u64map_deinit(&builder->sightings);
}

static bool index_calls(struct builder *builder)
{
	const struct pd_flow_graph *graph = builder->graph;
	for (uint32_t i = 0; i < graph->calls.count; i++) {
		const struct pd_flow_call *call = &graph->calls.items[i];
		const bool is_jump = call->edge != PD_NONE;
		if (call->callee == PD_NONE && (call->target || !is_jump))
			continue;
		if (is_jump && call->callee != PD_NONE)
			builder->is_jumped_to[call->callee] = true;
		uint32_t *known = pd_u64map_at(
			is_jump ? &builder->jumps : &builder->calls,
			pd_pair(graph->blocks.items[call->block].function, call->callee));
		if (!known)
			return false;
		*known = *known == PD_NONE ? i : SEVERAL;
	}
	return true;
}

static uint32_t child_of(struct builder *builder, uint32_t parent, uint32_t call, uint32_t function,
			 double samples)
{
	struct pd_call_tree *tree = builder->tree;
	const uint32_t site = pd_u64map_number(&builder->returns, pd_pair(parent, call));
	uint32_t *child =
		site == PD_NONE ? NULL : pd_u64map_at(&builder->children, pd_pair(site, function));
	if (!child || !pd_vec_reserve(&tree->activations, 1)) {
		builder->out_of_memory = true;
		return function;
	}
	if (*child == PD_NONE) {
		*child = (uint32_t)tree->activations.count++;
		tree->activations.items[*child] =
			(struct pd_activation){ parent, call, function, 0 };
	}
	tree->activations.items[*child].samples += samples;
	return *child;
}

static void sight(struct builder *builder, uint32_t activation, uint32_t block, double samples)
{
	struct pd_call_tree *tree = builder->tree;
	const uint32_t number = pd_u64map_number(&builder->sightings, pd_pair(activation, block));
	if (number == PD_NONE || number > tree->sightings.count ||
	    (number == tree->sightings.count &&
	     !pd_vec_push(&tree->sightings, (struct pd_sighting){ activation, block, 0 })))
		builder->out_of_memory = true;
	else
		tree->sightings.items[number].samples += samples;
}

/* The call in `caller` that a stack has lost on the way to `callee`, PD_NONE or SEVERAL. */
static uint32_t lost_call(const struct builder *builder, uint32_t caller, uint32_t callee,
			  bool has_frame)
{
	const uint32_t jump = pd_u64map_get(&builder->jumps, pd_pair(caller, callee));
	if (has_frame)
		return jump != PD_NONE || caller == callee
			       ? jump
			       : pd_u64map_get(&builder->jumps, pd_pair(caller, ANY_FUNCTION));
	const uint32_t call = pd_u64map_get(&builder->calls, pd_pair(caller, callee));
	return call == PD_NONE ? jump : jump == PD_NONE ? call : SEVERAL;
}

/* The activation in which `instruction` ran under a sampled context, or PD_NONE. */
static uint32_t activation_of(struct builder *builder, uint32_t context,
			      const struct pd_flow_instruction *instruction, double samples)
{
	struct pd_flow_graph *graph = builder->graph;
	const uint32_t function = graph->blocks.items[instruction->block].function;
	const struct stack *stack = &builder->stacks[context];
	const struct pd_flow_call *call =
		stack->call == PD_NONE ? NULL : &graph->calls.items[stack->call];
	if (!call || !call->target) {
		if (!context || !instruction->has_frame || builder->is_jumped_to[function])
			return PD_NONE;
		graph->functions.items[function].has_other_callers = true;
		return call ? child_of(builder, stack->caller, stack->call, function, samples)
			    : PD_NONE;
	}
	if (call->callee == PD_NONE)
		return PD_NONE;
	const uint32_t lost = lost_call(builder, call->callee, function, instruction->has_frame);
	if (lost == SEVERAL || (lost == PD_NONE && call->callee != function))
		return PD_NONE;
	const uint32_t callee =
		child_of(builder, stack->caller, stack->call, call->callee, samples);
	if (lost == PD_NONE)
		return callee;
	sight(builder, callee, graph->calls.items[lost].block, PD_MIN(samples, 1));
	return child_of(builder, callee, lost, function, samples);
}

static uint32_t without_caller(struct builder *builder,
			       const struct pd_flow_instruction *instruction, double samples)
{
	const uint32_t function = builder->graph->blocks.items[instruction->block].function;
	builder->tree->activations.items[function].samples += samples;
	return function;
}

static void follow_stacks(struct builder *builder)
{
	const struct pd_samples *samples = builder->samples;
	const struct pd_flow_graph *graph = builder->graph;
	pd_vec_each(hit, &samples->hits)
		builder->stacks[hit->context].samples += (double)hit->count;
	for (size_t i = samples->contexts.count; i-- > 1;)
		builder->stacks[samples->contexts.items[i].parent].samples +=
			builder->stacks[i].samples;
	builder->stacks[0].call = PD_NONE;
	for (size_t i = 1; i < samples->contexts.count; i++) {
		const struct pd_context *context = &samples->contexts.items[i];
		struct stack *stack = &builder->stacks[i];
		const size_t call = pd_vec_count_below(&graph->calls, context->call);
		stack->call = PD_NONE;
		if (call == graph->calls.count || graph->calls.items[call].address != context->call)
			continue;
		const struct pd_flow_instruction *at = pd_flow_instruction_at(graph, context->call);
		stack->call = (uint32_t)call;
		stack->caller = activation_of(builder, context->parent, at, stack->samples);
		if (stack->caller == PD_NONE)
			stack->caller = without_caller(builder, at, stack->samples);
		/* Time in the callee shows that the call was made, but not how often. */
		sight(builder, stack->caller, at->block, PD_MIN(stack->samples, 1));
	}
}

/* A sample without a frame is left out if its caller is unknown: the function's others tell. */
static void follow_hits(struct builder *builder)
{
	pd_vec_each(hit, &builder->samples->hits) {
		const struct pd_flow_instruction *at =
			pd_flow_instruction_at(builder->graph, hit->address);
		if (!at)
			continue;
		const double samples = (double)hit->count;
		uint32_t activation = activation_of(builder, hit->context, at, samples);
		builder->tree->samples += samples;
		if (activation != PD_NONE)
			builder->tree->placed += samples;
		else if (at->has_frame)
			activation = without_caller(builder, at, samples);
		if (activation != PD_NONE)
			sight(builder, activation, at->block, samples);
	}
}

bool pd_call_tree_build(struct pd_flow_graph *graph, const struct pd_samples *samples,
			struct pd_call_tree *ret)
{
	PD_SCOPED(builder) builder = {
		.graph = graph,
		.samples = samples,
		.tree = ret,
		.stacks = pd_alloc_array(samples->contexts.count + 1, sizeof(*builder.stacks)),
		.is_jumped_to = pd_alloc_array(graph->functions.count, sizeof(bool)),
	};
	if (!builder.stacks || !builder.is_jumped_to || !index_calls(&builder))
		return false;
	for (uint32_t i = 0; i < graph->functions.count; i++) {
		if (!pd_vec_push(&ret->activations,
				 (struct pd_activation){ PD_NONE, PD_NONE, i, 0 }))
			return false;
	}
	follow_stacks(&builder);
	follow_hits(&builder);
	return !builder.out_of_memory;
}

void pd_call_tree_deinit(struct pd_call_tree *tree)
{
	pd_vec_free(&tree->activations);
	pd_vec_free(&tree->sightings);
}
