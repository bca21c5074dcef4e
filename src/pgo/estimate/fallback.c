/*
 * A flow can be no better than its graph. If an edge is missing, as after a longjmp or a jump that
 * was not understood, the only way to a hot block may lead through code without samples. The
 * likeliest flow then takes the samples for stalls, and the block for cold.
 *
 * So each function's share of the estimated instructions is compared with its share of the samples.
 * Where it is far smaller, the blocks get the simplest estimate, which needs no edges: a count in
 * proportion to the samples for each instruction.
 *
 * For example, a function has 40% of the samples. With 10% of the instructions it is merely slow,
 * and keeps its flow. With 1%, it is raised to about 40%.
 */
#include "pgo/estimate/fallback.h"

#include "pgo/estimate/likelihood.h"

/*
 * A function is lost if its share of the instructions is this many times below that of the samples.
 */
#define MAX_SLOWNESS 16
/*
 * A sound estimate has 5 to 12 instructions for each sample. When the lost function has most of the
 * samples, the mean of the graph is too low to compare with, and this takes its place.
 */
#define MIN_INSTRUCTIONS_PER_SAMPLE 4.0

struct sums {
	double instructions; /* that are estimated to have run */
	double samples;
	double steady_samples; /* without most of what may be due to one stall in each block */
};

static struct sums sum_blocks(const struct pd_flow_graph *graph, size_t first, size_t end)
{
	struct sums sums = { 0 };
	for (size_t i = first; i < end; i++) {
		const struct pd_flow_block *block = &graph->blocks.items[i];
		double samples = 0, most = 0;
		for (uint32_t at = block->first; at < block->first + block->size; at++) {
			samples += graph->instructions.items[at].samples;
			most = PD_MAX(most, graph->instructions.items[at].samples);
		}
		sums.instructions += block->count * block->size;
		sums.samples += samples;
		sums.steady_samples += samples - most + most / PD_STALL_COST;
	}
	return sums;
}

/* The simplest estimate of a block, or the flow's if that is higher. */
static double restored_count(const struct pd_flow_graph *graph, uint32_t number,
			     double instructions_per_sample)
{
	const struct pd_flow_block *block = &graph->blocks.items[number];
	const double samples = sum_blocks(graph, number, number + 1).samples;
	return PD_MAX(block->count, instructions_per_sample * samples / PD_MAX(block->size, 1));
}

static void restore_function(struct pd_flow_graph *graph, const struct pd_flow_function *function,
			     double instructions_per_sample)
{
	/* Of the edges, only entries and tail calls are read later. They grow with their blocks. */
	for (uint32_t i = function->first_edge; i < function->end_edge; i++) {
		struct pd_flow_edge *edge = &graph->edges.items[i];
		const uint32_t block = edge->from == PD_OUTSIDE ? edge->to : edge->from;
		if (edge->from == PD_OUTSIDE || edge->to == PD_OUTSIDE)
			edge->count *= restored_count(graph, block, instructions_per_sample) /
				       graph->blocks.items[block].count;
	}
	for (uint32_t i = function->first_block; i < function->end_block; i++)
		graph->blocks.items[i].count = restored_count(graph, i, instructions_per_sample);
}

void pd_flow_restore_lost_samples(struct pd_flow_graph *graph)
{
	const struct sums all = sum_blocks(graph, 0, graph->blocks.count);
	const double instructions_per_sample =
		PD_MAX(all.instructions / PD_MAX(all.samples, 1), MIN_INSTRUCTIONS_PER_SAMPLE);
	pd_vec_each(function, &graph->functions) {
		const struct sums own =
			sum_blocks(graph, function->first_block, function->end_block);
		if (own.instructions * MAX_SLOWNESS < own.steady_samples * instructions_per_sample)
			restore_function(graph, function, instructions_per_sample);
	}
}
