#include "pgo/samples/unprobed.h"

#include "probes/records/spans.h"

/* Whether the region has probes or, for a profile by lines, DWARF. */
static struct pd_error *is_described(struct pd_binary *binary, const struct pd_code_region *region,
				     bool is_by_lines, bool *ret)
{
	if (is_by_lines) {
		struct pd_dwarf *dwarf;
		PD_TRY(pd_binary_dwarf(binary, &dwarf));
		*ret = pd_dwarf_unit_at(dwarf, region->start) != PD_NONE;
		return NULL;
	}
	const struct pd_probes *probes;
	PD_TRY(pd_binary_probes(binary, &probes));
	PD_FREE_VEC struct pd_record_list records = { 0 };
	PD_TRY(pd_spans_find(probes, &(struct pd_range){ region->start, region->end - 1 }, 1,
			     &records));
	*ret = records.count;
	return NULL;
}

struct pd_error *pd_find_unprobed(struct pd_binary *binary, const struct pd_samples *samples,
				  struct pd_unprobed *ret)
{
	*ret = (struct pd_unprobed){ .is_by_lines = !pd_binary_holder(binary, PD_PROBE_SECTION) };
	const struct pd_hits *places = &samples->places;
	uint64_t most = 0;
	for (size_t i = 0; i < places->count;) {
		const struct pd_code_region *region =
			pd_region_at(&samples->code.map, places->items[i].address);
		uint64_t count = places->items[i++].count;
		for (; region && i < places->count && places->items[i].address < region->end; i++)
			pd_saturating_add(&count, places->items[i].count);
		bool is_known = false;
		if (region)
			PD_TRY(is_described(binary, region, ret->is_by_lines, &is_known));
		if (is_known)
			continue;
		pd_saturating_add(&ret->samples, count);
		if (region && region->symbol && count > most) {
			most = count;
			ret->hottest = region->symbol;
		}
	}
	return NULL;
}
