/* What DWARF says of records that symbols cannot place. Nothing here runs for any other. */
#include "codec/discriminator.h"
#include "codec/guid.h"
#include "place/resolver.h"

static struct pd_dwarf *dwarf_of(struct pd_lazy_dwarf *lazy)
{
	struct pd_dwarf *dwarf = NULL;
	pd_error_destroy(pd_lazy_dwarf_get(lazy, &dwarf));
	return dwarf && pd_dwarf_unit_count(dwarf) ? dwarf : NULL;
}

uint32_t pd_unit_of(const struct pd_resolver *resolver, const struct pd_symbol *symbol)
{
	const struct pd_dwarf *dwarf = dwarf_of(resolver->dwarf);
	return dwarf ? pd_dwarf_unit_at(dwarf, symbol->address) : PD_NONE;
}

struct call_check {
	struct pd_dwarf *dwarf;
	uint64_t address;
	struct pd_agreement *agreement;
};

static void ignore_node(void *context, const struct pd_raw_node *node)
{
	(void)context;
	(void)node;
}

static void check_call(void *context, const struct pd_raw_probe *probe)
{
	struct call_check *check = context;
	check->address = pd_advance(check->address, probe);
	if ((probe->flags & PD_FLAG_TYPE) == PD_BLOCK)
		return;
	const struct pd_line_row *row = pd_dwarf_row(check->dwarf, check->address);
	const bool agrees = row && pd_discriminator_index(row->discriminator) == probe->index;
	check->agreement->agreeing += agrees;
	check->agreement->others += !agrees;
}

void pd_compare_calls(const struct pd_resolver *resolver, size_t record, uint64_t base,
		      struct pd_agreement *sum)
{
	static const struct pd_probe_visitor visitor = { ignore_node, pd_ignore_sentinel,
							 check_call };
	struct call_check check = { dwarf_of(resolver->dwarf), base, sum };
	struct pd_cursor cur = pd_record_cursor(resolver->probes, record);
	if (check.dwarf)
		pd_walk_record(&cur, resolver->probes->dialect, visitor, &check);
}

struct collection {
	struct pd_dwarf *dwarf;
	struct pd_bodies *bodies;
};

static struct pd_error *add_body(void *context, const struct pd_definition *definition)
{
	const struct collection *collection = context;
	const struct pd_body body = { pd_guid(definition->function->name),
				      definition->ranges[0].start, definition->unit };
	/* GNU ld makes each unit that had a copy of an inline function describe the kept one. */
	if (pd_dwarf_unit_at(collection->dwarf, body.address) != body.unit)
		return NULL;
	return pd_vec_push(collection->bodies, body) ? NULL : pd_no_memory();
}

struct pd_error *pd_bodies_find(struct pd_lazy_dwarf *lazy, struct pd_bodies *ret)
{
	struct collection collection = { dwarf_of(lazy), ret };
	for (uint32_t unit = 0; collection.dwarf && unit < pd_dwarf_unit_count(collection.dwarf);
	     unit++)
		PD_TRY(pd_dwarf_each_definition(collection.dwarf, unit, add_body, &collection));
	return pd_vec_sort_by_key(ret) ? NULL : pd_no_memory();
}

/* From the name in DWARF to the symbol, for those that have a version. PD_NONE - 1: several. */
static struct pd_error *name_versioned_symbols(const struct pd_resolver *resolver,
					       struct pd_u64map *ret)
{
	const struct pd_symbols *symbols = resolver->symbols;
	for (uint32_t i = 0; i < symbols->list.count; i++) {
		const struct pd_symbol *symbol = &symbols->list.items[i];
		struct pd_dwarf *dwarf = symbol->has_version ? dwarf_of(resolver->dwarf) : NULL;
		const struct pd_frames frames =
			dwarf ? pd_dwarf_frames(dwarf, symbol->address) : (struct pd_frames){ 0 };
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
		if (probes->places[i].doubt != PD_NO_SYMBOL)
			continue;
		if (!is_named)
			PD_TRY(name_versioned_symbols(resolver, &by_name));
		is_named = true;
		const uint32_t number = pd_u64map_get(&by_name, probes->records.items[i].key);
		if (number >= PD_NONE - 1)
			continue;
		const struct pd_symbol *symbol = &resolver->symbols->list.items[number];
		pd_place_on(resolver, i, symbol,
			    pd_record_need(&probes->records.items[i]) <= symbol->size
				    ? PD_NO_DOUBT
				    : PD_TOO_LARGE);
	}
	return NULL;
}
