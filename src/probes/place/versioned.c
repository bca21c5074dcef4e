/*
 * Step 4 of placement. After `.symver foo_v1, foo@V1, remove`, the function's record has the key of
 * foo_v1, but its only symbol is foo@V1. DWARF still calls the code foo_v1, which links the two.
 */
#include "object/names/guid.h"
#include "probes/place/resolver.h"

#define SEVERAL (PD_NONE - 1)

/* Maps the GUID of each versioned symbol's name in DWARF to the symbol's number, or to SEVERAL. */
static struct pd_error *name_versioned_symbols(const struct pd_resolver *resolver,
					       struct pd_u64map *ret)
{
	const struct pd_symbols *symbols = resolver->symbols;
	struct pd_dwarf *dwarf;
	PD_TRY(pd_lazy_dwarf_get(resolver->dwarf, &dwarf));
	for (uint32_t i = 0; i < symbols->list.count; i++) {
		const struct pd_symbol *symbol = &symbols->list.items[i];
		const struct pd_frames frames = symbol->has_version
							? pd_dwarf_frames(dwarf, symbol->address)
							: (struct pd_frames){ 0 };
		if (!frames.count || !frames.items[0].function->name.size)
			continue;
		uint32_t *slot = pd_u64map_at(ret, pd_guid(frames.items[0].function->name));
		if (!slot)
			return pd_no_memory();
		if (*slot == PD_NONE)
			*slot = i;
		else if (*slot != SEVERAL && symbols->list.items[*slot].address != symbol->address)
			*slot = SEVERAL;
	}
	return NULL;
}

struct pd_error *pd_place_versioned(const struct pd_resolver *resolver)
{
	const struct pd_probes *probes = resolver->probes;
	PD_SCOPED(pd_u64map) by_name = { 0 };
	bool is_mapped = false;
	for (size_t i = 0; resolver->symbols->versioned && i < probes->records.count; i++) {
		if (probes->places[i].reason != PD_NO_SYMBOL)
			continue;
		if (!is_mapped)
			PD_TRY(name_versioned_symbols(resolver, &by_name));
		is_mapped = true;
		const uint32_t number = pd_u64map_get(&by_name, probes->records.items[i].key);
		if (number == PD_NONE || number == SEVERAL)
			continue;
		const struct pd_symbol *symbol = &resolver->symbols->list.items[number];
		pd_place_on(resolver, i, symbol,
			    pd_record_fits(&probes->records.items[i], symbol) ? PD_NO_REASON
									      : PD_TOO_LARGE);
	}
	return NULL;
}
