#include "pgo/samples/unprobed.h"

#include "probes/records/spans.h"

/* Whether the code has probes or, for a profile by lines, DWARF. */
static struct pd_error *is_described(struct pd_binary *binary, struct pd_range code,
				     bool is_by_lines, bool *ret)
{
	if (is_by_lines) {
		struct pd_dwarf *dwarf;
		PD_TRY(pd_binary_dwarf(binary, &dwarf));
		*ret = pd_dwarf_unit_at(dwarf, code.first) != PD_NONE;
		return NULL;
	}
	const struct pd_probes *probes;
	PD_TRY(pd_binary_probes(binary, &probes));
	PD_FREE_VEC struct pd_record_list records = { 0 };
	PD_TRY(pd_spans_find(probes, &code, 1, &records));
	*ret = records.count;
	return NULL;
}

/*
 * The range of the function at an address, whose symbol goes in *symbol. If the address is in no
 * function, that is NULL and the range is the code between two functions.
 */
static struct pd_range code_at(const struct pd_code_map *map, uint64_t address,
			       const struct pd_symbol **symbol)
{
	const struct pd_code_region *region = pd_region_at(map, address);
	*symbol = region ? pd_function_in(region, address) : NULL;
	if (!region)
		return (struct pd_range){ address, address };
	const uint64_t size = region->symbol ? region->symbol->size : 0;
	const uint64_t end = size ? PD_MIN(region->start + size, region->end) : region->end;
	return address < end ? (struct pd_range){ region->start, end - 1 }
			     : (struct pd_range){ end, region->end - 1 };
}

struct pd_error *pd_find_unprobed(struct pd_binary *binary, const struct pd_samples *samples,
				  struct pd_unprobed *ret)
{
	*ret = (struct pd_unprobed){ .is_by_lines = !pd_binary_holder(binary, PD_PROBE_SECTION) };
	const struct pd_hits *places = &samples->places;
	uint64_t most = 0, nameless = 0;
	for (size_t i = 0; i < places->count;) {
		const struct pd_symbol *symbol;
		const struct pd_range code =
			code_at(&samples->code.map, places->items[i].address, &symbol);
		uint64_t count = places->items[i++].count;
		for (; i < places->count && places->items[i].address <= code.last; i++)
			pd_saturating_add(&count, places->items[i].count);
		bool is_known;
		PD_TRY(is_described(binary, code, ret->is_by_lines, &is_known));
		if (is_known)
			continue;
		pd_saturating_add(&ret->samples, count);
		pd_saturating_add(&nameless, symbol ? 0 : count);
		if (symbol && count > most) {
			most = count;
			ret->hottest = symbol;
		}
	}
	if (nameless > most)
		ret->hottest = NULL;
	return NULL;
}
