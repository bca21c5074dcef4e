/*
 * A stack shows the call into a function only while that function has its frame, in another binary
 * as in this one. So each such function is decoded, into a flow graph of its own, which also gives
 * its tail calls.
 */
#include "pgo/estimate/outside.h"

#include "object/elf/vtables.h"
#include "pgo/estimate/reach.h"
#include "pgo/samples/other_binaries.h"

/* One of samples->outside_frames that has a function. */
struct frame {
	struct pd_located place;
	size_t number;
};

/* The frames of one binary, and what is loaded of it. */
struct reader {
	const struct pd_samples *samples;
	struct pd_outside *outside;
	struct pd_linkage linkage;
	struct pd_patches patches;
	struct pd_vtables vtables;
};

static void reader_deinit(struct reader *reader)
{
	pd_linkage_deinit(&reader->linkage);
	pd_patches_deinit(&reader->patches);
	pd_vtables_deinit(&reader->vtables);
}

void pd_outside_deinit(struct pd_outside *outside)
{
	pd_vec_free(&outside->functions);
	pd_vec_free(&outside->jumps);
	free(outside->frames);
}

static bool add_jumps(struct reader *reader, const struct pd_flow_graph *graph)
{
	const struct pd_linkage *linkage = &reader->linkage;
	pd_vec_each(call, &graph->calls) {
		if (pd_flow_instruction_at(graph, call->address)->has_frame)
			continue;
		const struct pd_callee callee = pd_callee_of(
			linkage, pd_instruction_at(&linkage->arch, linkage->elf, call->address));
		const struct pd_outside_jump jump = { callee.name, call->slot,
						      call->edge == PD_NONE };
		if ((callee.name.size || pd_is_open(callee)) &&
		    !pd_vec_push(&reader->outside->jumps, jump))
			return false;
	}
	return true;
}

/*
 * Decodes one function, given all the frames that lie in it. How often it was entered is estimated
 * from its first block's samples.
 */
static bool add_function(struct reader *reader, const struct frame *first, const struct frame *end)
{
	const struct pd_linkage *linkage = &reader->linkage;
	struct pd_outside *outside = reader->outside;
	const struct pd_symbol *symbol = first->place.function;
	const struct pd_code code =
		pd_code_in(&linkage->arch, linkage->elf, symbol->address, symbol->size);
	const uint32_t slot = pd_u64map_get(&reader->vtables.slots, symbol->address);
	struct pd_outside_function function = {
		.symbol = symbol,
		.slot = slot < PD_FLOW_SLOTS ? slot : 0,
		.first_jump = (uint32_t)outside->jumps.count,
		.entries = 1,
		.is_resolver = pd_is_ifunc_resolver(linkage->symbols, symbol->address),
	};
	PD_SCOPED(pd_flow_graph) graph = { 0 };
	if (code.bytes.size < symbol->size)
		return true;
	if (!pd_flow_add_function(&graph, code, linkage->elf, &linkage->references) ||
	    !pd_flow_connect(&graph) || !add_jumps(reader, &graph))
		return false;
	for (const struct frame *frame = first; frame < end; frame++) {
		const struct pd_outside_frame *seen =
			&reader->samples->outside_frames.items[frame->number];
		const struct pd_flow_instruction *at =
			pd_flow_instruction_at(&graph, frame->place.address);
		if (!at)
			continue;
		outside->frames[frame->number] =
			(struct pd_outside_place){ (uint32_t)outside->functions.count,
						   at->has_frame };
		function.entries += seen->is_innermost && !at->block ? seen->samples : 0;
	}
	function.entries /= graph.blocks.items[0].size;
	function.end_jump = (uint32_t)outside->jumps.count;
	return pd_vec_push(&outside->functions, function);
}

/*
 * Finds which of the functions are reached by a tail call. That takes a pass over their binary,
 * which is worth it only for functions that are seldom entered.
 */
static bool find_jumps_to(struct reader *reader, size_t first_function)
{
	struct pd_outside *outside = reader->outside;
	PD_SCOPED(pd_u64map) seldom = { 0 };
	for (size_t i = first_function; i < outside->functions.count; i++) {
		const struct pd_outside_function *function = &outside->functions.items[i];
		if (function->entries < PD_ENTRIES_TO_BE_SAMPLED &&
		    !pd_u64map_at(&seldom, function->symbol->address))
			return false;
	}
	if (seldom.count)
		pd_mark_all_tail_callees(&reader->linkage, &seldom);
	for (size_t i = first_function; i < outside->functions.count; i++) {
		struct pd_outside_function *function = &outside->functions.items[i];
		function->is_jumped_to = pd_u64map_get(&seldom, function->symbol->address) == 1;
	}
	return true;
}

static struct pd_error *add_binary(const struct pd_samples *samples, const struct frame *first,
				   const struct frame *end, struct pd_outside *outside)
{
	PD_SCOPED(reader) reader = { .samples = samples, .outside = outside };
	struct pd_elf *elf = pd_binary_elf(first->place.binary);
	if (elf->header.e_machine != samples->code.elf->header.e_machine)
		return NULL;
	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(first->place.binary, &symbols));
	PD_TRY(pd_linkage_load(elf, symbols, &reader.linkage));
	PD_TRY(pd_patches_attach(&reader.patches, elf, &reader.linkage));
	PD_TRY(pd_vtables_read(elf, &reader.linkage.references, symbols->elf, &reader.vtables));
	const size_t first_function = outside->functions.count;
	for (const struct frame *next = first; first < end; first = next) {
		while (next < end && next->place.function == first->place.function)
			next++;
		if (!add_function(&reader, first, next))
			return pd_no_memory();
	}
	return find_jumps_to(&reader, first_function) ? NULL : pd_no_memory();
}

static int by_place(const void *left, const void *right)
{
	const struct frame *a = left, *b = right;
	if (a->place.number != b->place.number)
		return PD_COMPARE(a->place.number, b->place.number);
	return a->place.function != b->place.function
		       ? PD_COMPARE(a->place.function, b->place.function)
		       : PD_COMPARE(a->number, b->number);
}

struct pd_error *pd_outside_find(const struct pd_samples *samples, struct pd_outside *ret)
{
	PD_FREE_VEC PD_VEC(struct frame) frames = { 0 };
	ret->frames = pd_alloc_array(samples->outside_frames.count, sizeof(*ret->frames));
	if (!ret->frames)
		return pd_no_memory();
	for (size_t i = 0; i < samples->outside_frames.count; i++) {
		struct frame frame = { .number = i };
		ret->frames[i].function = PD_NONE;
		PD_TRY(pd_locate_other_function(samples, samples->outside_frames.items[i].place,
						&frame.place));
		if (frame.place.function && !pd_vec_push(&frames, frame))
			return pd_no_memory();
	}
	pd_vec_sort(&frames, by_place);
	for (size_t first = 0, end = 0; first < frames.count; first = end) {
		while (end < frames.count &&
		       frames.items[end].place.number == frames.items[first].place.number)
			end++;
		PD_TRY(add_binary(samples, &frames.items[first], &frames.items[end], ret));
	}
	return NULL;
}
