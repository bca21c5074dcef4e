#include "pgo/estimate/counts.h"

#include "base/numbering.h"
#include "pgo/estimate/targets.h"

/* Of the counts that are written, so that rounding keeps the small ones. */
#define SCALE 100

/* A block needs about this many samples before they, not its function's, divide it by context. */
#define SAMPLES_TO_DIVIDE 20.0

struct writer {
	const struct pd_flow_graph *graph;
	const struct pd_call_tree *tree;
	struct pd_samples *samples;
	struct pd_targets targets;
	double *entered; /* for each function, by the calls written so far */
};

static void writer_deinit(struct writer *writer)
{
	pd_vec_free(&writer->targets);
	free(writer->entered);
}

static uint64_t rounded(double count)
{
	return (uint64_t)PD_MIN(count * SCALE + 0.5, 0x1p62);
}

static bool add_branch(struct writer *writer, uint64_t from, uint64_t to, double count,
		       uint32_t context)
{
	const struct pd_count branch = { from, to, rounded(count), context };
	return !branch.count || pd_vec_push(&writer->samples->branches, branch);
}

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
		writer->entered[target->function] += count * target->share;
		rest -= target->share;
		if (!add_branch(writer, call->address,
				graph->functions.items[target->function].start,
				count * target->share, context))
			return false;
	}
	const bool is_own = call->callee != PD_NONE || call->is_to_unsampled;
	return add_branch(writer, call->address, is_own ? call->target : PD_EXTERNAL,
			  count * PD_MAX(rest, 0), context);
}

/* Writes `share` of the block's count. */
static bool write_block(struct writer *writer, uint32_t number, double share, uint32_t context)
{
	const struct pd_flow_graph *graph = writer->graph;
	const struct pd_flow_block *block = &graph->blocks.items[number];
	if (!block->size || !rounded(block->count * share))
		return true;
	const struct pd_flow_instruction *first = &graph->instructions.items[block->first];
	const struct pd_count run = { first->address, first[block->size - 1].address,
				      rounded(block->count * share), context };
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

/* How the counts are divided among the activations. */
struct division {
	double *of_blocks, *of_activations, *of_functions; /* the samples sighted */
	uint32_t *contexts;				   /* of activations */
	PD_VEC(struct pd_keyed) by_rest;		   /* a function's blocks, largest first */
};

static void division_deinit(struct division *division)
{
	free(division->of_blocks);
	free(division->of_activations);
	free(division->of_functions);
	free(division->contexts);
	pd_vec_free(&division->by_rest);
}

/* The share of a block that is divided as its whole function is. */
static double rest_of(const struct division *division, size_t block)
{
	return SAMPLES_TO_DIVIDE / (division->of_blocks[block] + SAMPLES_TO_DIVIDE);
}

static bool divide(const struct writer *writer, struct division *ret)
{
	const struct pd_flow_graph *graph = writer->graph;
	const struct pd_call_tree *tree = writer->tree;
	ret->of_blocks = pd_alloc_array(graph->blocks.count, sizeof(double));
	ret->of_activations = pd_alloc_array(tree->activations.count, sizeof(double));
	ret->of_functions = pd_alloc_array(graph->functions.count, sizeof(double));
	ret->contexts = pd_alloc_array(tree->activations.count, sizeof(uint32_t));
	if (!ret->of_blocks || !ret->of_activations || !ret->of_functions || !ret->contexts ||
	    !pd_vec_reserve(&ret->by_rest, graph->blocks.count))
		return false;
	pd_vec_each(sighting, &tree->sightings) {
		ret->of_blocks[sighting->block] += sighting->samples;
		ret->of_activations[sighting->activation] += sighting->samples;
		ret->of_functions[graph->blocks.items[sighting->block].function] +=
			sighting->samples;
	}
	for (size_t i = 0; i < graph->functions.count; i++) {
		if (ret->of_functions[i] == 0)
			ret->of_functions[i] = ret->of_activations[i] = 1;
	}
	for (uint32_t i = 0; i < graph->blocks.count; i++) {
		const struct pd_flow_block *block = &graph->blocks.items[i];
		const uint64_t rest = PD_MIN(rounded(block->count * rest_of(ret, i)), UINT32_MAX);
		ret->by_rest.items[ret->by_rest.count++] =
			(struct pd_keyed){ pd_pair(block->function, (uint32_t)~rest), i };
	}
	return pd_vec_sort_by_key(&ret->by_rest);
}

static bool add_contexts(const struct writer *writer, struct division *division)
{
	struct pd_samples *samples = writer->samples;
	PD_SCOPED(pd_u64map) known = { 0 };
	for (size_t i = writer->graph->functions.count; i < writer->tree->activations.count; i++) {
		const struct pd_activation *activation = &writer->tree->activations.items[i];
		const struct pd_context context = {
			writer->graph->calls.items[activation->call].address,
			division->contexts[activation->parent],
		};
		uint32_t *number = pd_u64map_at(&known, pd_pair(context.parent, activation->call));
		if (!number || (*number == PD_NONE && !pd_vec_push(&samples->contexts, context)))
			return false;
		if (*number == PD_NONE)
			*number = (uint32_t)samples->contexts.count - 1;
		division->contexts[i] = *number;
	}
	return true;
}

/* It stops at the first block that rounds to 0, so the work follows the samples. */
static bool write_rest(struct writer *writer, const struct division *division, size_t activation)
{
	const struct pd_flow_graph *graph = writer->graph;
	const uint32_t number = writer->tree->activations.items[activation].function;
	const struct pd_flow_function *function = &graph->functions.items[number];
	const double part = division->of_activations[activation] / division->of_functions[number];
	for (uint32_t i = function->first_block; i < function->end_block; i++) {
		const uint32_t block = division->by_rest.items[i].index;
		const double share = part * rest_of(division, block);
		if (!rounded(graph->blocks.items[block].count * share))
			break;
		if (!write_block(writer, block, share, division->contexts[activation]))
			return false;
	}
	return true;
}

static bool write_in_contexts(struct writer *writer)
{
	PD_SCOPED(division) division = { 0 };
	if (!divide(writer, &division) || !add_contexts(writer, &division))
		return false;
	pd_vec_each(sighting, &writer->tree->sightings) {
		const double share = sighting->samples /
				     (division.of_blocks[sighting->block] + SAMPLES_TO_DIVIDE);
		if (!write_block(writer, sighting->block, share,
				 division.contexts[sighting->activation]))
			return false;
	}
	for (size_t i = 0; i < writer->tree->activations.count; i++) {
		if (!write_rest(writer, &division, i))
			return false;
	}
	return true;
}

/* Entries that no call explains, for line profiles, whose head counts come from branches. */
static bool write_other_entries(struct writer *writer)
{
	const struct pd_flow_graph *graph = writer->graph;
	for (uint32_t i = 0; i < graph->functions.count; i++) {
		const double rest = pd_flow_other_entries(graph, i, writer->entered[i]);
		if (!add_branch(writer, PD_EXTERNAL, graph->functions.items[i].start, rest, 0))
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
	samples->account.inferred_calls = writer.targets.inferred;
	return (with_contexts ? write_in_contexts(&writer) : write_flat(&writer)) &&
	       write_other_entries(&writer);
}
