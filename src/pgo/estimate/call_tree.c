/*
 * Builds a calling context tree from call stacks that have gaps.
 *
 * A stack that perf reads through frame pointers lacks each function that left by a tail call. It
 * also lacks the innermost call if the sampled function has no frame at that moment. So each call
 * on a stack is compared with the function that comes after it. If the call leads elsewhere, and
 * exactly one call or jump of its callee closes the gap, that one is put in. Otherwise the stack is
 * cut there, and the function counts as having an unknown caller.
 *
 * For example, a sample in c has the stack "main calls b", and b ends with a jump to c. The tree
 * gets the path main, b, c.
 */
#include "pgo/estimate/call_tree.h"

#include <assert.h>

#include "base/numbering.h"

/* In place of a call: more than one fits. */
#define SEVERAL (PD_NONE - 1)
/* The callee of an indirect jump. */
#define ANY_FUNCTION PD_NONE

/* Where one of samples->contexts lies in the tree. */
struct stack {
	double samples;	 /* including those of the deeper contexts */
	uint32_t call;	 /* its innermost call, or PD_NONE if the graph lacks that */
	uint32_t caller; /* the node that made that call */
};

struct builder {
	struct pd_flow_graph *graph;
	const struct pd_samples *samples;
	struct pd_call_tree *tree;
	struct stack *stacks;
	bool *is_jumped_to; /* for each function, whether a tail call leads to it */
	/* From a caller and a callee to the one call, or jump, between them; or to SEVERAL. */
	struct pd_u64map calls, jumps;
	/* A child has a key of three parts, so its parent and call are first given one number. */
	struct pd_u64map call_sites;
	struct pd_u64map children;	/* from that number and a function to the node */
	struct pd_u64map block_samples; /* from a node and a block to their entry in the tree */
	bool out_of_memory;
};

static void builder_deinit(struct builder *builder)
{
	free(builder->stacks);
	free(builder->is_jumped_to);
	pd_u64map_deinit(&builder->calls);
	pd_u64map_deinit(&builder->jumps);
	pd_u64map_deinit(&builder->call_sites);
	pd_u64map_deinit(&builder->children);
	pd_u64map_deinit(&builder->block_samples);
}

/* Lists the calls that could close a gap: direct ones within the graph, and indirect jumps. */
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

/*
 * The call or jump from `caller` to `callee` that could be missing from a stack; PD_NONE if there
 * is none, or SEVERAL. If the callee has its frame, a call would be on the stack, so only a jump
 * can be missing.
 */
static uint32_t missing_call(const struct builder *builder, uint32_t caller, uint32_t callee,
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

/*
 * Finds the node in which `instruction` ran under a sampled context, and adds the samples to it.
 * Returns PD_NONE if the context does not show who called the instruction's function.
 */
static uint32_t node_of(struct builder *builder, uint32_t context,
			const struct pd_flow_instruction *instruction, double samples)
{
	struct pd_flow_graph *graph = builder->graph;
	const uint32_t function = graph->blocks.items[instruction->block].function;
	const struct stack *stack = &builder->stacks[context];
	const struct pd_flow_call *call =
		stack->call == PD_NONE ? NULL : &graph->calls.items[stack->call];
	if (!call || !call->target) {
		/*
		 * The last call is indirect, or outside the graph, so no target can confirm it. It
		 * is believed only if neither a missing frame nor a tail call could hide another.
		 */
		if (!context || !instruction->has_frame || builder->is_jumped_to[function])
			return PD_NONE;
		graph->functions.items[function].has_other_callers = true;
		return call ? add_to_child(builder, stack->caller, stack->call, function, samples)
			    : PD_NONE;
	}
	if (call->callee == PD_NONE)
		return PD_NONE;
	const uint32_t missing =
		missing_call(builder, call->callee, function, instruction->has_frame);
	if (missing == SEVERAL || (missing == PD_NONE && call->callee != function))
		return PD_NONE;
	const uint32_t callee =
		add_to_child(builder, stack->caller, stack->call, call->callee, samples);
	if (missing == PD_NONE)
		return callee;
	add_block_samples(builder, callee, graph->calls.items[missing].block, PD_MIN(samples, 1));
	return add_to_child(builder, callee, missing, function, samples);
}

static uint32_t add_to_root(struct builder *builder, const struct pd_flow_instruction *instruction,
			    double samples)
{
	const uint32_t function = builder->graph->blocks.items[instruction->block].function;
	builder->tree->nodes.items[function].samples += samples;
	return function;
}

/* Finds the place of each sampled context in the tree, from the outermost call inwards. */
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
		stack->caller = node_of(builder, context->parent, at, stack->samples);
		if (stack->caller == PD_NONE)
			stack->caller = add_to_root(builder, at, stack->samples);
		/*
		 * Samples in the callee show that the call's block ran in this context, but not how
		 * often, so together they count as one.
		 */
		add_block_samples(builder, stack->caller, at->block, PD_MIN(stack->samples, 1));
	}
}

/*
 * Adds the sampled instructions. One that has neither a frame nor a known caller is left out: it
 * is no sign of an unknown caller, and the function's other samples show the real ones.
 */
static void follow_hits(struct builder *builder)
{
	pd_vec_each(hit, &builder->samples->hits) {
		const struct pd_flow_instruction *at =
			pd_flow_instruction_at(builder->graph, hit->address);
		if (!at)
			continue;
		const double samples = (double)hit->count;
		uint32_t node = node_of(builder, hit->context, at, samples);
		builder->tree->samples += samples;
		if (node != PD_NONE)
			builder->tree->samples_with_caller += samples;
		else if (at->has_frame)
			node = add_to_root(builder, at, samples);
		if (node != PD_NONE)
			add_block_samples(builder, node, at->block, samples);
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
		if (!pd_vec_push(&ret->nodes, (struct pd_call_node){ PD_NONE, PD_NONE, i, 0 }))
			return false;
	}
	follow_stacks(&builder);
	follow_hits(&builder);
	return !builder.out_of_memory;
}

void pd_call_tree_deinit(struct pd_call_tree *tree)
{
	pd_vec_free(&tree->nodes);
	pd_vec_free(&tree->block_samples);
}
