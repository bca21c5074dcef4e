#include "pgo/generate/omissions.h"

#include "base/numbering.h"
#include "binary/debug_info.h"
#include "object/elf/producer.h"
#include "pgo/samples/executed.h"

/* Collects the GUID of every name that a function which ran may have had in the source. */
static bool name_what_ran(const struct pd_samples *samples, struct pd_u64map *ret)
{
	const struct pd_code_map *map = &samples->code.map;
	PD_FREE bool *has_run =
		pd_executed_regions(samples, PD_STARTS_RUN | PD_ENDS_BRANCH | PD_IS_CALLER);
	for (size_t i = 0; has_run && i < map->regions.count; i++) {
		if (!has_run[i])
			continue;
		struct pd_candidates candidates =
			pd_candidates_at(samples->code.symbols, map->regions.items[i].start);
		for (uint64_t guid; pd_candidates_next(&candidates, &guid);) {
			if (pd_u64map_number(ret, guid) == PD_NONE)
				return false;
		}
	}
	return has_run;
}

/* What mark_strays asks of a probe. */
struct origin {
	bool has_run;  /* a function with the name of its top-level record ran */
	uint64_t host; /* the address of the function whose code it lies in */
};

static struct origin origin_of(const struct pd_samples *samples, const struct pd_probes *probes,
			       const struct pd_u64map *ran, uint32_t record, uint64_t address)
{
	const struct pd_code_region *region = pd_region_at(&samples->code.map, address);
	return (struct origin){
		.has_run = pd_u64map_get(ran, probes->records.items[record].guid) != PD_NONE,
		.host = region ? region->start : 0,
	};
}

/*
 * A record is a stray if no function of its name ran, and its code lies in a function that has a
 * record of its own. Without such a record, the function was only renamed.
 */
static bool mark_strays(const struct pd_samples *samples, const struct pd_probes *probes,
			const struct pd_probe_set *set, bool *is_omitted)
{
	const struct pd_node *nodes = set->nodes.items;
	PD_SCOPED(pd_u64map) ran = { 0 };
	if (!name_what_ran(samples, &ran))
		return false;

	PD_SCOPED(pd_u64map) hosts_with_record = { 0 };
	pd_vec_each(probe, &set->probes) {
		const struct origin origin =
			origin_of(samples, probes, &ran, nodes[probe->node].record, probe->address);
		if (origin.has_run && pd_u64map_number(&hosts_with_record, origin.host) == PD_NONE)
			return false;
	}

	pd_vec_each(probe, &set->probes) {
		const struct origin origin =
			origin_of(samples, probes, &ran, nodes[probe->node].record, probe->address);
		if (!origin.has_run && pd_u64map_get(&hosts_with_record, origin.host) != PD_NONE)
			is_omitted[probe->node] = true;
	}
	return true;
}

struct pd_error *pd_find_omissions(struct pd_binary *binary, const struct pd_samples *samples,
				   const struct pd_probe_set *set, bool **ret)
{
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	PD_TRY(pd_binary_probes(binary, &probes));
	PD_TRY(pd_binary_descriptors(binary, &names));
	bool *is_omitted = *ret = pd_alloc_array(set->nodes.count, sizeof(bool));
	if (!is_omitted || !mark_strays(samples, probes, set, is_omitted))
		return pd_no_memory();

	/* What is inlined into a stray goes with it. */
	size_t nameless = 0;
	for (size_t i = 0; i < set->nodes.count; i++) {
		const struct pd_node *node = &set->nodes.items[i];
		nameless += !pd_descriptor_of(names, node->guid);
		is_omitted[i] |= node->depth && is_omitted[node->parent];
	}
	/* What is inlined into a function without a name still has its own. */
	for (size_t i = 0; i < set->nodes.count; i++)
		is_omitted[i] |= !pd_descriptor_of(names, set->nodes.items[i].guid);
	if (nameless)
		pd_warn(pd_binary_options(binary)->reporter,
			"%s: the profile leaves out %zu record%s for want of a descriptor; %s",
			pd_binary_elf(binary)->path, nameless, pd_plural(nameless),
			pd_producer_of(pd_binary_elf(binary)).has_rustc
				? "rustc inlined them before it added probes, so only a profile by lines has them"
				: "--verify names them");
	return pd_warn_of_missing_debug_info(binary);
}
