#include "pgo/generate/sizes.h"

#include "object/names/guid.h"
#include "object/names/suffixes.h"
#include "pgo/generate/names.h"
#include "pgo/samples/executed.h"
#include "probes/format/discriminator.h"
#include "probes/records/probe_set.h"

static uint32_t caller_of(struct pd_profile *sizes, uint32_t frame,
			  struct pd_profile_location location, uint32_t name)
{
	return pd_profile_child(sizes, pd_profile_site(sizes, frame, location), name,
				PD_PROFILE_CALLED);
}

static bool add_size(struct pd_profile *sizes, uint32_t frame, uint64_t size)
{
	if (frame != PD_NONE)
		pd_profile_add_total(sizes, frame, size);
	return frame != PD_NONE;
}

static struct pd_profile_location call_of(const struct pd_frame *frame, bool by_probes)
{
	if (!by_probes)
		return (struct pd_profile_location){ pd_line_offset(frame), frame->discriminator };
	struct pd_discriminator fields;
	pd_discriminator_decode(frame->discriminator, &fields);
	return (struct pd_profile_location){ fields.index, 0 };
}

/*
 * With -gline-tables-only, DWARF leaves out a function that has no inlined calls. If it has probes,
 * it is in the profile all the same, and without a size it would seem free to inline.
 */
static bool add_to_symbol(const struct pd_dwarf_names *names, const struct pd_descriptors *probed,
			  uint64_t address, uint32_t size)
{
	const struct pd_code_region *region = pd_region_at(&names->code->map, address);
	const struct pd_symbol *symbol = region ? pd_function_in(region, address) : NULL;
	if (!symbol)
		return true;
	const struct pd_bytes name = pd_profiled_name(symbol->name);
	const uint64_t guid = pd_guid(name);
	struct pd_profile *sizes = names->profile;
	return !pd_descriptor_of(probed, guid) ||
	       add_size(sizes, pd_profile_root(sizes, pd_profile_name(sizes, guid, name)), size);
}

/* `probed` is NULL for a profile by lines. */
static bool add_instruction(struct pd_dwarf_names *names, const struct pd_descriptors *probed,
			    uint64_t address, uint32_t size)
{
	const bool by_probes = probed;
	struct pd_profile *sizes = names->profile;
	const struct pd_frames frames = pd_dwarf_frames(names->dwarf, address);
	size_t named = 0;
	while (named < frames.count && frames.items[named].function->name.size)
		named++;
	if (!named)
		return !by_probes || add_to_symbol(names, probed, address, size);
	uint32_t frame = pd_profile_root(sizes, pd_dwarf_name(names, frames, --named, address));
	while (named--)
		frame = caller_of(sizes, frame, call_of(&frames.items[named], by_probes),
				  pd_dwarf_name(names, frames, named, address));
	return add_size(sizes, frame, size);
}

/* An inlined function of which only probes are left costs nothing. */
static bool add_empty_inlinees(struct pd_profile *sizes, const struct pd_probe_set *set)
{
	const struct pd_bytes no_text = { 0 };
	uint32_t last = PD_NONE;
	pd_vec_each(probe, &set->probes) {
		if (probe->node == last)
			continue;
		const struct pd_node *node = &set->nodes.items[last = probe->node];
		uint32_t frame =
			pd_profile_root(sizes, pd_profile_name(sizes, node->guid, no_text));
		for (; node->depth; node = &set->nodes.items[node->parent])
			frame = caller_of(
				sizes, frame, (struct pd_profile_location){ node->callsite, 0 },
				pd_profile_name(sizes, set->nodes.items[node->parent].guid,
						no_text));
		if (!add_size(sizes, frame, 0))
			return false;
	}
	return true;
}

/* Adds the GUID of every symbol at `address`, since a constructor's record may have either name. */
static bool add_names_at(const struct pd_symbols *symbols, uint64_t address, struct pd_u64map *ret)
{
	const size_t end = pd_vec_count_up_to(&symbols->by_address, address);
	for (size_t i = pd_vec_count_below(&symbols->by_address, address); i < end; i++) {
		const struct pd_symbol *alias =
			pd_symbol_number(symbols, symbols->by_address.items[i].index);
		if (pd_u64map_number(ret, pd_guid(pd_profiled_name(alias->name))) == PD_NONE)
			return false;
	}
	return true;
}

/*
 * Adds the empty inlinees of the functions that ran. Like llvm-profgen, this takes the last record
 * that has a function's name, even if it describes a stray copy inside another function.
 */
static struct pd_error *add_records(struct pd_profile *sizes, const struct pd_probes *probes,
				    const struct pd_ranges *functions)
{
	PD_SCOPED(pd_u64map) wanted = { 0 };
	PD_SCOPED(pd_u64map) taken = { 0 };
	PD_SCOPED(pd_probe_set) set = { 0 };
	pd_vec_each(range, functions) {
		if (!add_names_at(probes->symbols, range->first, &wanted))
			return pd_no_memory();
	}
	for (size_t i = probes->records.count; i--;) {
		const uint64_t guid = probes->records.items[i].guid;
		if (pd_u64map_get(&wanted, guid) == PD_NONE ||
		    pd_u64map_get(&taken, guid) != PD_NONE)
			continue;
		pd_probe_set_clear(&set);
		PD_TRY(pd_probe_set_decode(&set, probes, i));
		if (pd_u64map_number(&taken, guid) == PD_NONE || !add_empty_inlinees(sizes, &set))
			return pd_no_memory();
	}
	return NULL;
}

struct pd_error *pd_measure_functions(struct pd_binary *binary, const struct pd_samples *samples,
				      bool by_probes, struct pd_profile *ret)
{
	PD_SCOPED(pd_dwarf_names) names = { .profile = ret, .code = &samples->code };
	PD_FREE_VEC struct pd_ranges functions = { 0 };
	ret->has_contexts = true;
	PD_TRY(pd_binary_dwarf(binary, &names.dwarf));
	const struct pd_descriptors *probed = NULL;
	if (by_probes)
		PD_TRY(pd_binary_descriptors(binary, &probed));
	PD_TRY(pd_executed_functions(
		samples, PD_STARTS_RUN | PD_ENDS_BRANCH | (by_probes ? PD_IS_CALLER : 0),
		&functions));
	pd_vec_each(range, &functions) {
		for (uint64_t address = range->first, size; address <= range->last;
		     address += size) {
			size = pd_instruction_size(&samples->code, address);
			if (!add_instruction(&names, probed, address, (uint32_t)size))
				return pd_no_memory();
		}
	}
	PD_TRY(by_probes ? pd_dwarf_failure(names.dwarf) : pd_dwarf_require_whole(names.dwarf));
	if (!by_probes)
		return NULL;
	const struct pd_probes *probes;
	PD_TRY(pd_binary_probes(binary, &probes));
	return add_records(ret, probes, &functions);
}
