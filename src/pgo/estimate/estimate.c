/*
 * The steps from timer samples to counts:
 *
 *   graph.c       recovers the control-flow graph of each function that ran;
 *   callees.c     follows its calls through stubs, to their callees;
 *   outside.c     decodes the functions of other binaries that it was seen to call;
 *   stack_edges.c sums up which function comes after which call on the sampled stacks;
 *   callers.c     notes who else may call each function, and which calls the stacks show;
 *   likelihood.c  says how well a count would explain the samples of each block;
 *   solve.c       finds the likeliest counts that form a flow through the graph;
 *   fallback.c    restores the samples of any function that this flow has lost;
 *   routes.c      puts back the calls that those stacks lack;
 *   call_tree.c   joins the stacks into a tree of calling contexts;
 *   targets.c     divides each indirect call among its targets in that tree;
 *   counts.c      writes the result in the form that branch records have.
 */
#include "pgo/estimate/estimate.h"

#include <inttypes.h>
#include <stdio.h>

#include "object/elf/producer.h"
#include "object/elf/vtables.h"
#include "pgo/estimate/callees.h"
#include "pgo/estimate/callers.h"
#include "pgo/estimate/counts.h"
#include "pgo/estimate/reach.h"
#include "pgo/estimate/solve.h"
#include "pgo/samples/binaries.h"

/* With fewer samples, in all or for each sampled block, chance decides much of the profile. */
#define ENOUGH_SAMPLES_PER_BLOCK 20
#define ENOUGH_SAMPLES 1000
#define MINOR_BINARY_RATIO 4

static bool recover_graph(const struct pd_samples *samples, struct pd_flow_graph *graph)
{
	const struct pd_code_map *map = &samples->code.map;
	PD_FREE bool *has_run = pd_regions_to_estimate(samples);
	if (!has_run)
		return false;
	for (size_t i = 0; i < map->regions.count; i++) {
		const struct pd_code_region *region = &map->regions.items[i];
		if (!has_run[i])
			continue;
		struct pd_bytes code = pd_region_code(map, region);
		/* Bytes past the symbol's size are padding, unless a sample fell in them. */
		if (region->symbol && region->symbol->size && region->symbol->size < code.size &&
		    pd_vec_count_below(&samples->hits, region->start + region->symbol->size) ==
			    pd_vec_count_below(&samples->hits, region->end))
			code.size = region->symbol->size;
		if (!pd_flow_add_function(
			    graph, (struct pd_code){ &samples->code.arch, code, region->start },
			    map->elf, &samples->code.linkage.references) ||
		    !pd_flow_connect(graph))
			return false;
	}
	pd_flow_follow_calls(graph, samples);
	return true;
}

/* Gives each function the slot that it has in a vtable, so that virtual calls can be matched. */
static struct pd_error *find_slots(const struct pd_samples *samples, struct pd_flow_graph *graph)
{
	PD_SCOPED(pd_vtables) vtables = { 0 };
	PD_TRY(pd_vtables_read(samples->code.elf, &samples->code.linkage.references,
			       samples->code.symbols->elf, &vtables));
	bool is_used[PD_FLOW_SLOTS] = { false };
	pd_vec_each(function, &graph->functions) {
		const uint32_t slot = pd_u64map_get(&vtables.slots, function->start);
		function->slot = slot < PD_FLOW_SLOTS ? slot : 0;
		function->vtable =
			function->slot ? pd_u64map_get(&vtables.symbols, function->start) : 0;
		is_used[function->slot] = true;
	}
	/*
	 * A call through a member of a C structure looks like a virtual call. If no function in the
	 * graph has its slot, take it for a call through a plain pointer.
	 */
	pd_vec_each(call, &graph->calls)
		call->slot = is_used[call->slot] ? call->slot : 0;
	return NULL;
}

static void warn_if_few(struct pd_binary *binary, const struct pd_samples *samples, uint64_t count,
			uint64_t blocks)
{
	const uint64_t enough = PD_MAX(blocks * ENOUGH_SAMPLES_PER_BLOCK, ENOUGH_SAMPLES);
	if (count >= enough)
		return;
	/*
	 * The number of sampled blocks grows about as the square root of a recording's length, so
	 * twice the samples for each block need a recording four times as long.
	 */
	const double shortfall = (double)(blocks * ENOUGH_SAMPLES_PER_BLOCK) / (double)count;
	const uint64_t factor =
		(uint64_t)PD_MAX(shortfall * shortfall, (double)enough / (double)count) + 1;
	char length[48] = "";
	if (samples->summary.nanoseconds)
		snprintf(length, sizeof(length), " (%.1f s)",
			 (double)samples->summary.nanoseconds * 1e-9 * (double)factor + 0.05);
	pd_warn(pd_binary_options(binary)->reporter,
		"%s: %" PRIu64 " sample%s in %" PRIu64
		" block%s: too few to trust the counts; record about %" PRIu64
		" times as long%s, or raise perf record's -F",
		samples->code.elf->path, count, pd_plural(count), blocks, pd_plural(blocks), factor,
		length);
}

/*
 * The model is that of a timer, which reports the instruction after the one that took the time. A
 * precise sample has the instruction itself, so it moves on by one: from a block's last to its
 * first.
 */
static struct pd_flow_instruction *as_timer_reports(struct pd_flow_graph *graph,
						    struct pd_flow_instruction *instruction)
{
	const struct pd_flow_block *block = &graph->blocks.items[instruction->block];
	struct pd_flow_instruction *first = &graph->instructions.items[block->first];
	return instruction + 1 < first + block->size ? instruction + 1 : first;
}

static void add_samples(struct pd_binary *binary, const struct pd_samples *samples,
			struct pd_flow_graph *graph)
{
	uint64_t count = 0, blocks = 0;
	uint32_t last_block = PD_NONE;
	const bool is_precise = samples->summary.precise > samples->summary.used / 2;
	pd_vec_each(hit, &samples->hits) {
		struct pd_flow_instruction *instruction =
			pd_flow_instruction_at(graph, hit->address);
		if (!instruction)
			continue;
		(is_precise ? as_timer_reports(graph, instruction) : instruction)->samples +=
			(double)hit->count;
		pd_saturating_add(&count, hit->count);
		blocks += instruction->block != last_block;
		last_block = instruction->block;
	}
	/* A binary that took little of the time has few samples however long the recording is. */
	if (count && samples->summary.used >= samples->binaries->summary.used / MINOR_BINARY_RATIO)
		warn_if_few(binary, samples, count, blocks);
}

/* `perf record -g` finds callers through frame pointers, which compilers omit by default. */
static void warn_if_frameless(struct pd_binary *binary, const struct pd_flow_graph *graph,
			      const struct pd_call_tree *tree)
{
	double framed = 0;
	pd_vec_each(instruction, &graph->instructions)
		framed += instruction->has_frame ? instruction->samples : 0;
	if (2 * PD_MAX(framed, tree->samples_with_caller) < tree->samples)
		pd_warn(pd_binary_options(binary)->reporter,
			"%s: the call stacks name a caller for only %.0f%% of the samples; compile with %s",
			pd_binary_elf(binary)->path,
			100 * tree->samples_with_caller / tree->samples,
			pd_producer_of(pd_binary_elf(binary)).has_rustc
				? "rustc's -Cforce-frame-pointers"
				: "-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer");
}

struct pd_error *pd_estimate_counts(struct pd_binary *binary, struct pd_samples *samples,
				    bool with_contexts)
{
	if (!samples->hits.count)
		return NULL;
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	PD_SCOPED(pd_stack_edges) stack_edges = { 0 };
	PD_SCOPED(pd_call_tree) tree = { 0 };
	if (!recover_graph(samples, &graph))
		return pd_no_memory();
	PD_TRY(find_slots(samples, &graph));
	PD_TRY(pd_stack_edges_find(&graph, samples, &stack_edges));
	if (!pd_flow_describe_callers(&graph, samples, &stack_edges))
		return pd_no_memory();
	add_samples(binary, samples, &graph);
	PD_TRY(pd_flow_solve(&graph, pd_binary_options(binary)->jobs));
	if (!pd_call_tree_build(&graph, samples, &stack_edges,
				samples->binaries->options->is_folded, &tree))
		return pd_no_memory();
	if (samples->summary.with_stacks)
		warn_if_frameless(binary, &graph, &tree);
	return pd_flow_write_counts(&graph, &tree, with_contexts, samples) ? NULL : pd_no_memory();
}
