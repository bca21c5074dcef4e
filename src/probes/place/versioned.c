/* Records whose function is left with only a versioned symbol of another name. */
#include "object/names/guid.h"
#include "probes/place/resolver.h"

/* From the name in DWARF to the symbol, for those that have a version. PD_NONE - 1: several. */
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
		else if (*slot != PD_NONE - 1 &&
			 symbols->list.items[*slot].address != symbol->address)
			*slot = PD_NONE - 1;
	}
	return NULL;
}

struct pd_error *pd_place_versioned(const struct pd_resolver *resolver)
{
	const struct pd_probes *probes = resolver->probes;
	PD_SCOPED(pd_u64map) by_name = { 0 };
	bool is_named = false;
	for (size_t i = 0; resolver->symbols->versioned && i < probes->records.count; i++) {
		if (probes->places[i].reason != PD_NO_SYMBOL)
			continue;
		if (!is_named)
			PD_TRY(name_versioned_symbols(resolver, &by_name));
		is_named = true;
		const uint32_t number = pd_u64map_get(&by_name, probes->records.items[i].key);
		if (number >= PD_NONE - 1)
			continue;
		const struct pd_symbol *symbol = &resolver->symbols->list.items[number];
		pd_place_on(resolver, i, symbol,
			    pd_record_fits(&probes->records.items[i], symbol) ? PD_NO_REASON
									      : PD_TOO_LARGE);
	}
	return NULL;
}
