#include "pgo/generate/call_probes.h"

#include "base/numbering.h"
#include "probes/format/discriminator.h"
#include "probes/records/source.h"

struct adder {
	const struct pd_instructions *code;
	struct pd_probe_set *set;
	size_t selected; /* the probes that the set had before */
	struct pd_source source;
	/* A node is found by its function and its place: a call in its parent, or a region. */
	struct pd_u64map functions, places, nodes;
};

static void adder_deinit(struct adder *adder)
{
	pd_source_deinit(&adder->source);
	pd_u64map_deinit(&adder->functions);
	pd_u64map_deinit(&adder->places);
	pd_u64map_deinit(&adder->nodes);
}

/* The node's number, to read or set. NULL when memory runs out. */
static uint32_t *node_at(struct adder *adder, uint64_t place, uint64_t guid)
{
	const uint32_t where = pd_u64map_number(&adder->places, place);
	const uint32_t function = pd_u64map_number(&adder->functions, guid);
	return where == PD_NONE || function == PD_NONE
		       ? NULL
		       : pd_u64map_at(&adder->nodes, pd_pair(where, function));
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
		if (!nodes[i].depth)
			continue;
		uint32_t *known =
			node_at(adder, pd_pair(nodes[i].parent, nodes[i].callsite), nodes[i].guid);
		if (!known)
			return false;
		*known = i;
	}
	pd_vec_each(probe, &adder->set->probes) {
		uint32_t top = probe->node;
		while (nodes[top].depth)
			top = nodes[top].parent;
		uint32_t *known =
			node_at(adder, place_of_top(adder, probe->address), nodes[top].guid);
		if (!known)
			return false;
		*known = top;
	}
	return true;
}

/*
 * Sets *ret to the node of the innermost frame, or to PD_NONE if the outermost has no probes. An
 * inlined function may be left with nothing but calls, and then gets a new node.
 */
static bool find_node(struct adder *adder, uint64_t address, struct pd_frames frames, uint32_t *ret)
{
	struct pd_probe_set *set = adder->set;
	*ret = PD_NONE;
	for (uint32_t depth = 0; depth < frames.count && (!depth || *ret != PD_NONE); depth++) {
		const uint64_t guid = pd_source_guid(&adder->source, frames.items[depth].function);
		const uint32_t call =
			depth ? pd_discriminator_index(frames.items[depth - 1].discriminator) : 0;
		uint32_t *node = node_at(
			adder, depth ? pd_pair(*ret, call) : place_of_top(adder, address), guid);
		if (!node)
			return false;
		if (depth && *node == PD_NONE) {
			const uint32_t record = set->nodes.items[*ret].record;
			if (!pd_vec_push(&set->nodes,
					 (struct pd_node){ guid, *ret, call, record, depth }))
				return false;
			*node = (uint32_t)set->nodes.count - 1;
		}
		*ret = *node;
	}
	return true;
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

static bool add_probe(struct adder *adder, struct pd_instruction call)
{
	const struct pd_frames frames = pd_dwarf_frames(adder->source.dwarf, call.address);
	struct pd_discriminator fields;
	if (!frames.count || frames.count > PD_MAX_INLINE_DEPTH ||
	    pd_discriminator_decode(frames.items[frames.count - 1].discriminator, &fields) ||
	    has_call_probe(adder, call.address))
		return true;
	struct pd_probe probe = { .address = call.address,
				  .index = fields.index,
				  .type = (uint8_t)fields.type };
	return find_node(adder, call.address, frames, &probe.node) &&
	       (probe.node == PD_NONE || pd_vec_push(&adder->set->probes, probe));
}

struct pd_error *pd_add_call_probes(struct pd_binary *binary, const struct pd_instructions *code,
				    const struct pd_ranges *ranges, struct pd_probe_set *set)
{
	if (pd_arch_is_x86(&code->arch))
		return NULL;
	PD_SCOPED(adder) adder = { .code = code, .set = set, .selected = set->probes.count };
	PD_TRY(pd_binary_dwarf(binary, &adder.source.dwarf));
	if (!index_nodes(&adder))
		return pd_no_memory();
	pd_vec_each(range, ranges) {
		for (uint64_t address = range->first; address <= range->last;) {
			const struct pd_instruction instruction =
				pd_instruction_at(&code->arch, code->elf, address);
			if (!instruction.size)
				break;
			if (can_be_call(&adder, instruction) && !add_probe(&adder, instruction))
				return pd_no_memory();
			address += instruction.size;
		}
	}
	PD_TRY(pd_dwarf_failure(adder.source.dwarf));
	return pd_vec_sort_by_key(&set->probes) ? NULL : pd_no_memory();
}
