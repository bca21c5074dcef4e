#include "pgo/generate/omissions.h"

#include "base/numbering.h"
#include "binary/debug_info.h"

struct census {
	const struct pd_samples *samples;
	struct pd_u64map visited; /* the addresses of functions that ran */
	struct pd_u64map names;	  /* their GUIDs */
	struct pd_u64map owned;	  /* the addresses of those that have a record of their own */
};

static void census_deinit(struct census *census)
{
	pd_u64map_deinit(&census->visited);
	pd_u64map_deinit(&census->names);
	pd_u64map_deinit(&census->owned);
}

static uint64_t function_at(const struct census *census, uint64_t address)
{
	const struct pd_code_region *region = pd_region_at(&census->samples->code.map, address);
	return region ? region->start : 0;
}

static bool add_names(struct census *census, uint64_t address)
{
	const struct pd_symbols *symbols = census->samples->code.symbols;
	const uint64_t start = function_at(census, address);
	if (pd_u64map_get(&census->visited, start) != PD_NONE)
		return true;
	struct pd_candidates candidates = pd_candidates_at(symbols, start);
	for (uint64_t guid; pd_candidates_next(&candidates, &guid);) {
		if (pd_u64map_number(&census->names, guid) == PD_NONE)
			return false;
	}
	return pd_u64map_number(&census->visited, start) != PD_NONE;
}

static bool name_what_ran(struct census *census)
{
	bool succeeded = true;
	pd_vec_each(run, &census->samples->runs)
		succeeded &= add_names(census, run->from);
	pd_vec_each(branch, &census->samples->branches)
		succeeded &= add_names(census, branch->from) && add_names(census, branch->to);
	pd_vec_each(context, &census->samples->contexts)
		succeeded &= add_names(census, context->call);
	return succeeded;
}

struct pd_error *pd_find_omissions(struct pd_binary *binary, const struct pd_samples *samples,
				   const struct pd_probe_set *set, bool **ret)
{
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	PD_TRY(pd_binary_probes(binary, &probes));
	PD_TRY(pd_binary_descriptors(binary, &names));
	PD_SCOPED(census) census = { .samples = samples };
	bool *is_omitted = *ret = pd_alloc_array(set->nodes.count, sizeof(bool));
	if (!is_omitted || !name_what_ran(&census))
		return pd_no_memory();

	/* A record of another name is a stray only beside the function's own: not if renamed. */
	for (int pass = 0; pass < 2; pass++) {
		pd_vec_each(probe, &set->probes) {
			const uint64_t guid =
				probes->records.items[set->nodes.items[probe->node].record].guid;
			const bool has_run = pd_u64map_get(&census.names, guid) != PD_NONE;
			const uint64_t host = function_at(&census, probe->address);
			if (!pass && has_run && pd_u64map_number(&census.owned, host) == PD_NONE)
				return pd_no_memory();
			if (pass && !has_run && pd_u64map_get(&census.owned, host) != PD_NONE)
				is_omitted[probe->node] = true;
		}
	}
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
			"%s: the profile leaves out %zu record%s for want of a descriptor; --verify names them",
			pd_binary_elf(binary)->path, nameless, pd_plural(nameless));
	return pd_warn_of_missing_debug_info(binary);
}
