/*
 * Writes each block as a run of instructions and each call as a branch, so that a profile is made
 * from an estimate just as it is from branch records.
 *
 * The solver gives a block one count, but a profile with contexts needs one for each calling
 * context. The block's own samples show how to divide it, if there are enough of them;
 * otherwise those of its whole function are the better guide. So the two are blended: of a block
 * with n samples, the part n / (n + 20) is divided as those samples are, and the rest as the
 * function's.
 *
 * For example, a block has all of its 60 samples under caller A, while its function has half under
 * A and half under B. A gets 3/4 + 1/8 of the count, and B gets 1/8.
 */
#include "pgo/estimate/counts.h"

#include <assert.h>

#include "base/numbering.h"
#include "pgo/estimate/targets.h"

/* Counts are multiplied by this before they are rounded, so that small ones do not become 0. */
#define SCALE 100

/* With this many samples, half of a block is divided by them, and half by its function's. */
#define BLEND_SAMPLES 20.0

struct writer {
	const struct pd_flow_graph *graph;
	const struct pd_call_tree *tree;
	struct pd_samples *samples;
	struct pd_targets targets;
	double *entered; /* for each function, the sum of the calls to it that were written */
};

static void writer_deinit(struct writer *writer)
{
	pd_vec_free(&writer->targets);
	free(writer->entered);
}

static uint64_t rounded(double count)
{
	assert(count >= 0);
	return (uint64_t)PD_MIN(count * SCALE + 0.5, 0x1p62);
}

static bool add_branch(struct writer *writer, struct pd_count branch, double count)
{
	branch.count = rounded(count);
	return !branch.count || pd_vec_push(&writer->samples->branches, branch);
}

/* Writes a branch to each known target of a call. The rest of its count goes to PD_EXTERNAL. */
static bool write_call(struct writer *writer, size_t number, double count, uint32_t context)
{
	const struct pd_flow_graph *graph = writer->graph;
	const struct pd_flow_call *call = &graph->calls.items[number];
	if (call->callee != PD_NONE)
		writer->entered[call->callee] += count;
	const size_t end = pd_vec_count_up_to(&writer->targets, number);
	double rest = 1;
	for (size_t i = pd_vec_count_below(&writer->targets, number); i < end; i++) {
		const struct pd_target *target = &writer->targets.items[i];
		struct pd_count branch = { .from = call->address, .context = context };
		if (target->function < graph->functions.count) {
			branch.to = graph->functions.items[target->function].start;
			writer->entered[target->function] += count * target->share;
		} else {
			branch.callee = target->function - (uint32_t)graph->functions.count + 1;
		}
		rest -= target->share;
		if (!add_branch(writer, branch, count * target->share))
			return false;
	}
	writer->samples->summary.has_open_calls |= !call->target && rest == 1 && count >= 1;
	const bool is_own = call->callee != PD_NONE || call->is_to_unsampled;
	const struct pd_count branch = { .from = call->address,
					 .to = is_own ? call->target : PD_EXTERNAL,
					 .context = context };
	return add_branch(writer, branch, count * PD_MAX(rest, 0));
}

/* Writes `share` of the count of a block, and of the calls that it makes. */
static bool write_block(struct writer *writer, uint32_t number, double share, uint32_t context)
{
	const struct pd_flow_graph *graph = writer->graph;
	const struct pd_flow_block *block = &graph->blocks.items[number];
	if (!block->size || !rounded(block->count * share))
		return true;
	const struct pd_flow_instruction *first = &graph->instructions.items[block->first];
	const struct pd_count run = { first->address, first[block->size - 1].address,
				      rounded(block->count * share), context, 0 };
	for (size_t i = pd_vec_count_below(&graph->calls, run.from);
	     i < graph->calls.count && graph->calls.items[i].block == number; i++) {
		if (!write_call(writer, i, pd_flow_calls(graph, &graph->calls.items[i]) * share,
				context))
			return false;
	}
	return pd_vec_push(&writer->samples->runs, run);
}

static bool write_flat(struct writer *writer)
{
	for (uint32_t i = 0; i < writer->graph->blocks.count; i++) {
		if (!write_block(writer, i, 1, 0))
			return false;
	}
	return true;
}

/* What is needed to divide the counts among the nodes of the call tree. */
struct division {
	/* The tree's block_samples, summed for each block, each node and each function. */
	double *block_samples, *node_samples, *function_samples;
	double *written;    /* for each block, the share of its count that did not round to 0 */
	uint32_t *contexts; /* for each node, its number in samples->contexts */
	/* The blocks of each function, by the count that rest_of() leaves them, largest first. */
	PD_VEC(struct pd_keyed) by_rest;
};

static void division_deinit(struct division *division)
{
	free(division->block_samples);
	free(division->node_samples);
	free(division->function_samples);
	free(division->written);
	free(division->contexts);
	pd_vec_free(&division->by_rest);
}

/* The share of a block's count that is divided as the samples of its whole function are. */
static double rest_of(const struct division *division, size_t block)
{
	return BLEND_SAMPLES / (division->block_samples[block] + BLEND_SAMPLES);
}

static bool prepare_division(const struct writer *writer, struct division *ret)
{
	const struct pd_flow_graph *graph = writer->graph;
	const struct pd_call_tree *tree = writer->tree;
	ret->block_samples = pd_alloc_array(graph->blocks.count, sizeof(double));
	ret->node_samples = pd_alloc_array(tree->nodes.count, sizeof(double));
	ret->function_samples = pd_alloc_array(graph->functions.count, sizeof(double));
	ret->written = pd_alloc_array(graph->blocks.count, sizeof(double));
	ret->contexts = pd_alloc_array(tree->nodes.count, sizeof(uint32_t));
	if (!ret->block_samples || !ret->node_samples || !ret->function_samples || !ret->written ||
	    !ret->contexts || !pd_vec_reserve(&ret->by_rest, graph->blocks.count))
		return false;
	pd_vec_each(seen, &tree->block_samples) {
		ret->block_samples[seen->block] += seen->samples;
		ret->node_samples[seen->node] += seen->samples;
		ret->function_samples[graph->blocks.items[seen->block].function] += seen->samples;
	}
	/* A function without samples gives all of its count to its root. */
	for (size_t i = 0; i < graph->functions.count; i++) {
		if (ret->function_samples[i] == 0)
			ret->function_samples[i] = ret->node_samples[i] = 1;
	}
	for (uint32_t i = 0; i < graph->blocks.count; i++) {
		const struct pd_flow_block *block = &graph->blocks.items[i];
		const uint64_t rest = PD_MIN(rounded(block->count * rest_of(ret, i)), UINT32_MAX);
		ret->by_rest.items[ret->by_rest.count++] =
			(struct pd_keyed){ pd_pair(block->function, (uint32_t)~rest), i };
	}
	return pd_vec_sort_by_key(&ret->by_rest);
}

/* Gives each node a context. The targets of one indirect call share one, and roots have 0. */
static bool add_contexts(const struct writer *writer, struct division *division)
{
	struct pd_samples *samples = writer->samples;
	PD_SCOPED(pd_u64map) known = { 0 };
	for (size_t i = writer->graph->functions.count; i < writer->tree->nodes.count; i++) {
		const struct pd_call_node *node = &writer->tree->nodes.items[i];
		const struct pd_context context = {
			writer->graph->calls.items[node->call].address,
			division->contexts[node->parent],
		};
		uint32_t *number = pd_u64map_at(&known, pd_pair(context.parent, node->call));
		if (!number || (*number == PD_NONE && !pd_vec_push(&samples->contexts, context)))
			return false;
		if (*number == PD_NONE)
			*number = (uint32_t)samples->contexts.count - 1;
		division->contexts[i] = *number;
	}
	return true;
}

static bool write_share(struct writer *writer, const struct division *division, uint32_t block,
			double share, size_t node)
{
	if (rounded(writer->graph->blocks.items[block].count * share))
		division->written[block] += share;
	return write_block(writer, block, share, division->contexts[node]);
}

/*
 * A recursion can have so many contexts that each one's share of a hot block rounds to 0. Together
 * they are written as if the function's caller were unknown, which is what becomes of cold
 * contexts.
 */
static bool write_rounded_away(struct writer *writer, const struct division *division)
{
	for (uint32_t i = 0; i < writer->graph->blocks.count; i++) {
		const double share = 1 - division->written[i];
		if (writer->graph->blocks.items[i].count * share >= 1 &&
		    !write_block(writer, i, share, 0))
			return false;
	}
	return true;
}

/*
 * Writes a node's part of what rest_of() leaves of each block. It stops at the first block that
 * rounds to 0, since the later ones are smaller. Without that, the time would grow as the size of a
 * function times the number of its contexts.
 */
static bool write_rest(struct writer *writer, const struct division *division, size_t node)
{
	const struct pd_flow_graph *graph = writer->graph;
	const uint32_t number = writer->tree->nodes.items[node].function;
	const struct pd_flow_function *function = &graph->functions.items[number];
	const double part = division->node_samples[node] / division->function_samples[number];
	for (uint32_t i = function->first_block; i < function->end_block; i++) {
		const uint32_t block = division->by_rest.items[i].index;
		const double share = part * rest_of(division, block);
		if (!rounded(graph->blocks.items[block].count * share))
			break;
		if (!write_share(writer, division, block, share, node))
			return false;
	}
	return true;
}

static bool write_in_contexts(struct writer *writer)
{
	PD_SCOPED(division) division = { 0 };
	if (!prepare_division(writer, &division) || !add_contexts(writer, &division))
		return false;
	pd_vec_each(seen, &writer->tree->block_samples) {
		const double share =
			seen->samples / (division.block_samples[seen->block] + BLEND_SAMPLES);
		if (!write_share(writer, &division, seen->block, share, seen->node))
			return false;
	}
	for (size_t i = 0; i < writer->tree->nodes.count; i++) {
		if (!write_rest(writer, &division, i))
			return false;
	}
	return write_rounded_away(writer, &division);
}

/*
 * Writes the entries that no known call explains as branches from outside. A profile by lines needs
 * them, because it takes a function's head count from the branches to it.
 */
static bool write_other_entries(struct writer *writer)
{
	const struct pd_flow_graph *graph = writer->graph;
	for (uint32_t i = 0; i < graph->functions.count; i++) {
		const double rest = pd_flow_other_entries(graph, i, writer->entered[i]);
		if (!add_branch(writer,
				(struct pd_count){ .from = PD_EXTERNAL,
						   .to = graph->functions.items[i].start },
				rest))
			return false;
	}
	return true;
}

bool pd_flow_write_counts(const struct pd_flow_graph *graph, const struct pd_call_tree *tree,
			  bool with_contexts, struct pd_samples *samples)
{
	PD_SCOPED(writer) writer = {
		.graph = graph,
		.tree = tree,
		.samples = samples,
		.entered = pd_alloc_array(graph->functions.count, sizeof(*writer.entered)),
	};
	if (!writer.entered || !pd_flow_find_targets(graph, tree, &writer.targets))
		return false;
	pd_vec_each(function, &tree->stack_edges->outside.functions) {
		if (!pd_vec_push(&samples->outside_callees, function->symbol->name))
			return false;
	}
	return (with_contexts ? write_in_contexts(&writer) : write_flat(&writer)) &&
	       write_other_entries(&writer);
}
