#include "pgo/estimate/estimate.h"

#include "pgo/estimate/reach.h"
#include <inttypes.h>
#include <stdio.h>

#include "object/elf/vtables.h"
#include "pgo/estimate/counts.h"
#include "pgo/estimate/solve.h"

/* With fewer samples for each block that has any, chance decides much of the profile. */
#define ENOUGH_SAMPLES_PER_BLOCK 20
#define ENOUGH_SAMPLES 1000

static struct pd_bytes data_at(const void *elf, uint64_t address)
{
	const struct pd_elf_section *section = pd_elf_section_at(elf, address);
	if (!section)
		return (struct pd_bytes){ 0 };
	const struct pd_section stored = pd_elf_stored(elf, section);
	return pd_bytes_skip((struct pd_bytes){ stored.data, stored.size },
			     address - section->address);
}

static void want(const struct pd_code_map *map, bool *is_wanted, uint64_t address)
{
	const struct pd_code_region *region =
		address == PD_EXTERNAL ? NULL : pd_region_at(map, address);
	if (region && !pd_is_plt(region))
		is_wanted[region - map->regions.items] = true;
}

/* The functions that were sampled, that are on a stack, or that a stack's call leads to. */
static bool *wanted_regions(const struct pd_samples *samples)
{
	const struct pd_instructions *code = &samples->code;
	bool *is_wanted = pd_alloc_array(code->map.regions.count, sizeof(*is_wanted));
	if (!is_wanted)
		return NULL;
	pd_vec_each(hit, &samples->hits)
		want(&code->map, is_wanted, hit->address);
	pd_vec_each(context, &samples->contexts) {
		if (context->call == PD_EXTERNAL)
			continue;
		const struct pd_instruction call = pd_arch_decode(
			&code->arch, pd_code_at(code->elf, context->call), context->call);
		want(&code->map, is_wanted, context->call);
		want(&code->map, is_wanted, call.target);
	}
	return is_wanted;
}

static bool recover_graph(const struct pd_samples *samples, struct pd_flow_graph *graph)
{
	const struct pd_code_map *map = &samples->code.map;
	const struct pd_flow_image image = { &samples->code.arch, data_at, map->elf };
	PD_FREE bool *is_wanted = wanted_regions(samples);
	if (!is_wanted)
		return false;
	for (size_t i = 0; i < map->regions.count; i++) {
		const struct pd_code_region *region = &map->regions.items[i];
		if (!is_wanted[i])
			continue;
		struct pd_bytes code = pd_region_code(map, region);
		/* The rest is padding, unless it was sampled. */
		if (region->symbol && region->symbol->size && region->symbol->size < code.size &&
		    pd_vec_count_below(&samples->hits, region->start + region->symbol->size) ==
			    pd_vec_count_below(&samples->hits, region->end))
			code.size = region->symbol->size;
		if (!pd_flow_add_function(graph, &image, code, region->start) ||
		    !pd_flow_connect(graph))
			return false;
	}
	pd_flow_link(graph);
	pd_vec_each(call, &graph->calls) {
		const struct pd_code_region *region =
			call->target ? pd_region_at(map, call->target) : NULL;
		call->is_to_unsampled = call->callee == PD_NONE && region &&
					region->start == call->target && !pd_is_plt(region);
	}
	return true;
}

static struct pd_error *find_slots(struct pd_binary *binary, const struct pd_samples *samples,
				   struct pd_flow_graph *graph)
{
	PD_SCOPED(pd_u64map) slots = { 0 };
	PD_TRY(pd_vtable_slots(pd_binary_elf(binary), samples->code.symbols->elf, &slots));
	bool is_used[PD_FLOW_SLOTS] = { false };
	pd_vec_each(function, &graph->functions) {
		const uint32_t slot = pd_u64map_get(&slots, function->start);
		function->slot = slot < PD_FLOW_SLOTS ? slot : 0;
		is_used[function->slot] = true;
	}
	/* What no sampled function has for its slot may be a field of a C structure. */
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
	/* A longer recording also finds more blocks: about as the square root of its length. */
	const double lack = (double)(blocks * ENOUGH_SAMPLES_PER_BLOCK) / (double)count;
	const uint64_t factor = (uint64_t)PD_MAX(lack * lack, (double)enough / (double)count) + 1;
	char length[48] = "";
	if (samples->account.nanoseconds)
		snprintf(length, sizeof(length), " (%.1f s)",
			 (double)samples->account.nanoseconds * 1e-9 * (double)factor + 0.05);
	pd_warn(pd_binary_options(binary)->reporter,
		"%s: %" PRIu64 " sample%s in %" PRIu64
		" block%s: too few to trust the counts; record about %" PRIu64
		" times as long%s, or raise perf record's -F",
		samples->code.elf->path, count, pd_plural(count), blocks, pd_plural(blocks), factor,
		length);
}

static void place_hits(struct pd_binary *binary, const struct pd_samples *samples,
		       struct pd_flow_graph *graph)
{
	uint64_t count = 0, blocks = 0;
	uint32_t last_block = PD_NONE;
	pd_vec_each(hit, &samples->hits) {
		struct pd_flow_instruction *instruction =
			pd_flow_instruction_at(graph, hit->address);
		if (!instruction)
			continue;
		instruction->samples += (double)hit->count;
		pd_saturating_add(&count, hit->count);
		blocks += instruction->block != last_block;
		last_block = instruction->block;
	}
	if (count)
		warn_if_few(binary, samples, count, blocks);
}

/* The frame pointer is where `perf record -g` finds the callers. */
static void warn_if_frameless(struct pd_binary *binary, const struct pd_flow_graph *graph,
			      const struct pd_call_tree *tree)
{
	double framed = 0;
	pd_vec_each(instruction, &graph->instructions)
		framed += instruction->has_frame ? instruction->samples : 0;
	if (2 * PD_MAX(framed, tree->placed) < tree->samples)
		pd_warn(pd_binary_options(binary)->reporter,
			"%s: the call stacks name a caller for only %.0f%% of the samples; compile with -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer",
			pd_binary_elf(binary)->path, 100 * tree->placed / tree->samples);
}

struct pd_error *pd_estimate_counts(struct pd_binary *binary, struct pd_samples *samples,
				    bool with_contexts)
{
	if (!samples->hits.count)
		return NULL;
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	PD_SCOPED(pd_call_tree) tree = { 0 };
	if (!recover_graph(samples, &graph) || !pd_call_tree_build(&graph, samples, &tree))
		return pd_no_memory();
	PD_TRY(find_slots(binary, samples, &graph));
	place_hits(binary, samples, &graph);
	if (samples->account.with_stacks)
		warn_if_frameless(binary, &graph, &tree);
	PD_TRY(pd_flow_solve(&graph, pd_binary_options(binary)->jobs));
	return pd_flow_write_counts(&graph, &tree, with_contexts, samples) ? NULL : pd_no_memory();
}
