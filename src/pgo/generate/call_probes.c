/*
 * A call's discriminator gives its probe's index and type. What is left to find is its node in the
 * inline trees that the block probes have brought, by going down DWARF's inline stack.
 *
 * With -g, each frame has the linkage name, and so the GUID, of its node. With -gline-tables-only
 * it has the plain name at most. The outermost frame is then found by the symbol of its code, and
 * an inlined one by the index of the call that it replaced.
 */
#include "pgo/generate/call_probes.h"

#include <inttypes.h>

#include "base/numbering.h"
#include "pgo/samples/executed.h"
#include "probes/format/discriminator.h"
#include "probes/records/source.h"

/*
 * Where a node can be: an inlined one at a call of its parent, and a top-level one in a region of
 * code. Several share a place if an indirect call was promoted, or if functions were folded.
 */
struct place {
	uint32_t nodes, last_node;
};

struct adder {
	const struct pd_instructions *code;
	const struct pd_descriptors *names;
	struct pd_probe_set *set;
	size_t selected; /* the probes that the set had before */
	struct pd_source source;
	struct pd_u64map sampled; /* the addresses of branches that were taken or are on a stack */

	PD_VEC(struct place) places;
	struct pd_u64map place_numbers;	   /* by place_of_top, or the pair of parent and index */
	struct pd_u64map function_numbers; /* by GUID */
	struct pd_u64map nodes;		   /* by the pair of those two numbers */
};

static void adder_deinit(struct adder *adder)
{
	pd_source_deinit(&adder->source);
	pd_u64map_deinit(&adder->sampled);
	pd_vec_free(&adder->places);
	pd_u64map_deinit(&adder->place_numbers);
	pd_u64map_deinit(&adder->function_numbers);
	pd_u64map_deinit(&adder->nodes);
}

/* False when memory runs out. */
static bool enter_node(struct adder *adder, uint64_t place, uint32_t node)
{
	const uint32_t where = pd_vec_find_or_add(&adder->places, &adder->place_numbers, place,
						  (struct place){ 0 });
	const uint32_t function =
		pd_u64map_number(&adder->function_numbers, adder->set->nodes.items[node].guid);
	uint32_t *known = where == PD_NONE || function == PD_NONE
				  ? NULL
				  : pd_u64map_at(&adder->nodes, pd_pair(where, function));
	if (!known)
		return false;
	adder->places.items[where].nodes += *known == PD_NONE;
	adder->places.items[where].last_node = *known = node;
	return true;
}

/* The function's node at the place, or PD_NONE. */
static uint32_t node_at(const struct adder *adder, uint64_t place, uint64_t guid)
{
	const uint32_t where = pd_u64map_get(&adder->place_numbers, place);
	const uint32_t function = pd_u64map_get(&adder->function_numbers, guid);
	return where == PD_NONE || function == PD_NONE
		       ? PD_NONE
		       : pd_u64map_get(&adder->nodes, pd_pair(where, function));
}

static struct place nodes_at(const struct adder *adder, uint64_t place)
{
	const uint32_t where = pd_u64map_get(&adder->place_numbers, place);
	return where == PD_NONE ? (struct place){ 0, PD_NONE } : adder->places.items[where];
}

/* The place of a top-level node, which is the region of code that holds the address. */
static uint64_t place_of_top(const struct adder *adder, uint64_t address)
{
	const struct pd_code_region *region = pd_region_at(&adder->code->map, address);
	return pd_pair(PD_NONE,
		       region ? (uint32_t)(region - adder->code->map.regions.items) : PD_NONE);
}

/* Enters the nodes that the set has already, so that new probes join them. */
static bool index_nodes(struct adder *adder)
{
	const struct pd_node *nodes = adder->set->nodes.items;
	for (uint32_t i = 0; i < adder->set->nodes.count; i++) {
		if (nodes[i].depth &&
		    !enter_node(adder, pd_pair(nodes[i].parent, nodes[i].callsite), i))
			return false;
	}
	pd_vec_each(probe, &adder->set->probes) {
		uint32_t top = probe->node;
		while (nodes[top].depth)
			top = nodes[top].parent;
		const uint64_t home = pd_source_home(&adder->source, adder->set, probe);
		if (!enter_node(adder, place_of_top(adder, home), top))
			return false;
	}
	return true;
}

static bool index_sampled(struct adder *adder, const struct pd_samples *samples)
{
	pd_vec_each(branch, &samples->branches) {
		if (branch->count && pd_u64map_number(&adder->sampled, branch->from) == PD_NONE)
			return false;
	}
	pd_vec_each(context, &samples->contexts) {
		if (pd_u64map_number(&adder->sampled, context->call) == PD_NONE)
			return false;
	}
	return true;
}

/* The top-level node of the code at `address`, or PD_NONE if it has no probes. */
static uint32_t find_top(struct adder *adder, uint64_t address, struct pd_frames frames)
{
	const uint64_t place = place_of_top(adder, address);
	const struct place all = nodes_at(adder, place);
	if (all.nodes <= 1)
		return all.last_node;
	uint32_t node = frames.count
				? node_at(adder, place,
					  pd_source_guid(&adder->source, frames.items[0].function))
				: PD_NONE;
	const struct pd_code_region *region = pd_region_at(&adder->code->map, address);
	struct pd_candidates symbols =
		pd_candidates_at(adder->code->symbols, region ? region->start : address);
	for (uint64_t guid; node == PD_NONE && pd_candidates_next(&symbols, &guid);)
		node = node_at(adder, place, guid);
	return node;
}

/*
 * Goes from `*node` down to the function that was inlined at `call`, or to PD_NONE if DWARF does
 * not tell which that is. One that is left with nothing but calls gets a new node. False when
 * memory runs out.
 */
static bool find_inlined(struct adder *adder, const struct pd_frame *call,
			 const struct pd_dwarf_function *callee, uint32_t *node)
{
	const uint32_t parent = *node, index = pd_discriminator_index(call->discriminator);
	const uint64_t place = pd_pair(parent, index);
	const uint64_t guid = pd_source_guid(&adder->source, callee);
	*node = node_at(adder, place, guid);
	if (*node != PD_NONE)
		return true;

	/* DWARF that leaves out a function's first line also leaves out its linkage name. */
	if (!callee->first_line) {
		const struct place all = nodes_at(adder, place);
		const bool is_described = pd_descriptor_of(adder->names, guid);
		struct pd_discriminator fields;
		const bool is_direct = !pd_discriminator_decode(call->discriminator, &fields) &&
				       fields.type == PD_DIRECT_CALL;
		/* Calls that were merged have no index, so any function may be at index 0. */
		if (index && all.nodes == 1 && (is_direct || !is_described))
			*node = all.last_node;
		if (all.nodes || !is_described)
			return true;
	}
	const struct pd_node above = adder->set->nodes.items[parent];
	*node = (uint32_t)adder->set->nodes.count;
	return pd_vec_push(&adder->set->nodes, (struct pd_node){ guid, parent, index, above.record,
								 above.depth + 1 }) &&
	       enter_node(adder, place, *node);
}

/* A jump within a function can share the line, and so the discriminator, of a call. */
static bool can_be_call(const struct adder *adder, struct pd_instruction instruction)
{
	if (!pd_is_direct_jump(instruction.kind))
		return pd_is_call(instruction.kind) || instruction.kind == PD_INSN_INDIRECT_JUMP;
	const struct pd_code_region *to = pd_region_at(&adder->code->map, instruction.target);
	return to && (to->start == instruction.target || pd_is_plt(to));
}

static bool has_call_probe(const struct adder *adder, uint64_t address)
{
	const struct {
		const struct pd_probe *items;
		size_t count;
	} probes = { adder->set->probes.items, adder->selected };
	for (size_t i = pd_vec_count_below(&probes, address);
	     i < probes.count && probes.items[i].address == address; i++) {
		if (probes.items[i].type != PD_BLOCK)
			return true;
	}
	return false;
}

/* A call that gets no probe costs the profile nothing unless it was sampled. */
static struct pd_error *refuse_if_sampled(const struct adder *adder, uint64_t address, uint32_t top,
					  const char *why)
{
	if (pd_u64map_get(&adder->sampled, address) == PD_NONE)
		return NULL;
	PD_TRY(pd_dwarf_require_whole(adder->source.dwarf));
	const struct pd_bytes name = pd_name_of(adder->names, adder->set->nodes.items[top].guid);
	return pd_error_create(PD_ERROR_REFUSED,
			       "%s: the profile would lack the call at 0x%" PRIx64
			       " in %.*s, since only x86 has call probes and %s",
			       adder->code->elf->path, address, PD_BYTES_ARG(name), why);
}

/* Whether the function had calls in its source. Those that the compiler adds have no probes. */
static bool makes_calls(const struct adder *adder, uint32_t node)
{
	const struct pd_descriptor *descriptor =
		pd_descriptor_of(adder->names, adder->set->nodes.items[node].guid);
	return descriptor && pd_checksum_calls(descriptor->desc.checksum);
}

static bool has_probes_around(const struct adder *adder, uint64_t address)
{
	const struct pd_code_region *region = pd_region_at(&adder->code->map, address);
	return region && (!region->symbol || pd_function_in(region, address)) &&
	       nodes_at(adder, place_of_top(adder, address)).nodes;
}

static struct pd_error *add_probe(struct adder *adder, uint64_t address)
{
	if (!has_probes_around(adder, address) || has_call_probe(adder, address))
		return NULL;
	struct pd_dwarf *dwarf = adder->source.dwarf;
	const struct pd_frames frames = pd_dwarf_frames(dwarf, address);
	const uint32_t top = find_top(adder, address, frames);
	if (top == PD_NONE || frames.count > PD_MAX_INLINE_DEPTH)
		return NULL;
	if (!frames.count ||
	    !pd_dwarf_unit_has_discriminators(dwarf, pd_dwarf_unit_at(dwarf, address))) {
		if (!makes_calls(adder, top))
			return NULL;
		return refuse_if_sampled(
			adder, address, top,
			"the function has no DWARF of version 4 or later to number its calls; give the file from before stripping or --debug-file, or compile with -g");
	}
	struct pd_discriminator fields;
	if (pd_discriminator_decode(frames.items[frames.count - 1].discriminator, &fields))
		return NULL;
	struct pd_probe probe = {
		.address = address, .node = top, .index = fields.index, .type = (uint8_t)fields.type
	};
	for (size_t depth = 1; depth < frames.count; depth++) {
		if (!find_inlined(adder, &frames.items[depth - 1], frames.items[depth].function,
				  &probe.node))
			return pd_no_memory();
		if (probe.node == PD_NONE)
			return refuse_if_sampled(
				adder, address, top,
				"the DWARF does not say which inlined function makes it; compile with -g, or add -fdebug-info-for-profiling to -gline-tables-only");
	}
	return pd_vec_push(&adder->set->probes, probe) ? NULL : pd_no_memory();
}

struct pd_error *pd_want_calling_functions(const struct pd_samples *samples,
					   struct pd_ranges *ranges)
{
	return pd_arch_is_x86(&samples->code.arch)
		       ? NULL
		       : pd_executed_functions(samples, PD_ENDS_BRANCH | PD_IS_CALLER, ranges);
}

struct pd_error *pd_add_call_probes(struct pd_binary *binary, const struct pd_samples *samples,
				    const struct pd_ranges *ranges, struct pd_probe_set *set)
{
	const struct pd_instructions *code = &samples->code;
	if (pd_arch_is_x86(&code->arch))
		return NULL;
	PD_SCOPED(adder) adder = { .code = code, .set = set, .selected = set->probes.count };
	PD_TRY(pd_binary_probes(binary, &adder.source.probes));
	PD_TRY(pd_binary_descriptors(binary, &adder.names));
	PD_TRY(pd_binary_dwarf(binary, &adder.source.dwarf));
	if (!index_nodes(&adder) || !index_sampled(&adder, samples))
		return pd_no_memory();
	pd_vec_each(range, ranges) {
		for (uint64_t address = range->first; address <= range->last;) {
			const struct pd_instruction instruction =
				pd_instruction_at(&code->arch, code->elf, address);
			if (!instruction.size)
				break;
			if (can_be_call(&adder, instruction))
				PD_TRY(add_probe(&adder, address));
			address += instruction.size;
		}
	}
	PD_TRY(pd_dwarf_require_whole(adder.source.dwarf));
	return pd_vec_sort_by_key(&set->probes) ? NULL : pd_no_memory();
}
