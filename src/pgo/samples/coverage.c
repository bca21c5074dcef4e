#include "pgo/samples/coverage.h"

#include "object/names/guid.h"

struct change {
	uint64_t address, count;
	bool is_end;
};

struct pd_error *pd_coverage_of(const struct pd_samples *samples, struct pd_coverage *ret)
{
	PD_FREE_VEC PD_VEC(struct change) changes = { 0 };
	if (!pd_vec_reserve(&changes, 2 * samples->runs.count))
		return pd_no_memory();
	pd_vec_each(run, &samples->runs) {
		changes.items[changes.count++] = (struct change){ run->from, run->count, false };
		changes.items[changes.count++] = (struct change){ run->to + 1, run->count, true };
	}
	if (!pd_vec_sort_by_key(&changes))
		return pd_no_memory();
	pd_u128 level = 0;
	for (size_t i = 0; i < changes.count; i++) {
		const struct change *change = &changes.items[i];
		level = change->is_end ? level - change->count : level + change->count;
		if (i + 1 < changes.count && change[1].address == change->address)
			continue;
		const struct pd_step step = { change->address,
					      (uint64_t)PD_MIN(level, UINT64_MAX) };
		if (!pd_vec_push(&ret->steps, step))
			return pd_no_memory();
		ret->hottest = PD_MAX(ret->hottest, step.count);
	}
	return NULL;
}

void pd_coverage_deinit(struct pd_coverage *coverage)
{
	pd_vec_free(&coverage->steps);
}

uint64_t pd_symbol_family(const struct pd_symbol *symbol)
{
	const struct pd_bytes parent = pd_fragment_parent(symbol->name);
	return parent.size ? pd_guid(parent) : symbol->guid;
}

bool pd_add_families(const struct pd_code_map *map, const struct pd_u64map *families,
		     struct pd_ranges *ret)
{
	pd_vec_each(region, &map->regions) {
		const uint64_t size =
			region->symbol ? PD_MIN(region->symbol->size, region->end - region->start)
				       : 0;
		if (size && pd_u64map_get(families, pd_symbol_family(region->symbol)) != PD_NONE &&
		    !pd_vec_push(ret, (struct pd_range){ region->start, region->start + size - 1 }))
			return false;
	}
	return true;
}

struct pd_error *pd_sampled_functions(const struct pd_samples *samples, struct pd_ranges *ret)
{
	const struct pd_code_map *map = &samples->code.map;
	PD_SCOPED(pd_u64map) families = { 0 };
	pd_vec_each(run, &samples->runs) {
		const struct pd_code_region *region = pd_region_at(map, run->from);
		uint32_t *slot = pd_u64map_at(
			&families, region && region->symbol ? pd_symbol_family(region->symbol) : 0);
		if (!slot || !pd_vec_push(ret, (struct pd_range){ run->from, run->to }))
			return pd_no_memory();
		*slot = 0;
	}
	return pd_add_families(map, &families, ret) ? pd_ranges_merge(ret) : pd_no_memory();
}
