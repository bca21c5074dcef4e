#include "pgo/samples/executed.h"

#include "object/names/guid.h"

static void mark(const struct pd_code_map *map, bool *has_run, uint64_t address)
{
	const struct pd_code_region *region =
		address == PD_EXTERNAL ? NULL : pd_region_at(map, address);
	if (region)
		has_run[region - map->regions.items] = true;
}

bool *pd_executed_regions(const struct pd_samples *samples, uint32_t signs)
{
	const struct pd_code_map *map = &samples->code.map;
	bool *has_run = pd_alloc_array(map->regions.count, sizeof(*has_run));
	if (!has_run)
		return NULL;
	for (size_t i = 0; (signs & PD_STARTS_RUN) && i < samples->runs.count; i++)
		mark(map, has_run, samples->runs.items[i].from);
	for (size_t i = 0; (signs & PD_ENDS_BRANCH) && i < samples->branches.count; i++) {
		mark(map, has_run, samples->branches.items[i].from);
		mark(map, has_run, samples->branches.items[i].to);
	}
	for (size_t i = 0; (signs & PD_HAS_HIT) && i < samples->hits.count; i++)
		mark(map, has_run, samples->hits.items[i].address);
	for (size_t i = 0; (signs & PD_IS_CALLER) && i < samples->contexts.count; i++)
		mark(map, has_run, samples->contexts.items[i].call);
	return has_run;
}

uint64_t pd_symbol_family(const struct pd_symbol *symbol)
{
	const struct pd_bytes parent = pd_fragment_parent(symbol->name);
	return parent.size ? pd_guid(parent) : symbol->guid;
}

struct pd_error *pd_executed_functions(const struct pd_samples *samples, uint32_t signs,
				       struct pd_ranges *ret)
{
	const struct pd_code_map *map = &samples->code.map;
	PD_SCOPED(pd_u64map) families = { 0 };
	PD_FREE bool *has_run = pd_executed_regions(samples, signs);
	if (!has_run)
		return pd_no_memory();
	pd_vec_each(region, &map->regions) {
		if (has_run[region - map->regions.items] && region->symbol &&
		    pd_u64map_number(&families, pd_symbol_family(region->symbol)) == PD_NONE)
			return pd_no_memory();
	}
	pd_vec_each(region, &map->regions) {
		const struct pd_symbol *symbol = region->symbol;
		const uint64_t size =
			symbol ? PD_MIN(symbol->size, region->end - region->start) : 0;
		if (size && pd_u64map_get(&families, pd_symbol_family(symbol)) != PD_NONE &&
		    !pd_vec_push(ret, (struct pd_range){ region->start, region->start + size - 1 }))
			return pd_no_memory();
	}
	return NULL;
}

struct pd_error *pd_profiled_code(const struct pd_samples *samples, struct pd_ranges *ret)
{
	pd_vec_each(run, &samples->runs) {
		if (!pd_vec_push(ret, (struct pd_range){ run->from, run->to }))
			return pd_no_memory();
	}
	PD_TRY(pd_executed_functions(samples, PD_STARTS_RUN, ret));
	return pd_ranges_merge(ret);
}
