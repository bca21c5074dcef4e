/* Tells whether an unplaced record belongs to code that the linker discarded. */
#include "codec/guid.h"
#include "place/place.h"
#include "place/resolver.h"

/* The C runtime's start-up code always has local functions, until `strip -x` takes them. */
static bool lost_its_locals(const struct pd_symbols *symbols)
{
	pd_vec_each(symbol, &symbols->list) {
		if (symbol->binding == STB_LOCAL)
			return false;
	}
	return pd_elf_find(symbols->elf, ".init_array", NULL);
}

static bool expects_no_dead(const struct pd_probes *probes)
{
	const struct pd_producer producer = pd_producer_of(probes->elf);
	return (!producer.ignores_link_order &&
		pd_every_clang_has(&producer, PD_CLANG_LINK_ORDER)) ||
	       !probes->spans.count || probes->symbols->is_stripped ||
	       lost_its_locals(probes->symbols);
}

/* Whether DWARF has code of that name that no symbol of that name, or fragment of it, is on. */
static bool has_nameless_body(const struct pd_symbols *symbols, const struct pd_bodies *bodies,
			      uint64_t key)
{
	for (size_t i = pd_vec_count_below(bodies, key);
	     i < bodies->count && bodies->items[i].guid == key; i++) {
		const struct pd_symbol *symbol = pd_symbol_at(symbols, bodies->items[i].address);
		if (!symbol ||
		    (symbol->guid != key && pd_guid(pd_fragment_parent(symbol->name)) != key))
			return true;
	}
	return false;
}

struct pd_error *pd_dead_records_find(const struct pd_probes *probes, struct pd_lazy_dwarf *dwarf,
				      struct pd_dead_records *ret)
{
	const uint64_t *by_doubt = probes->totals.by_doubt;
	const bool may_be_collected = by_doubt[PD_NO_SYMBOL] && !expects_no_dead(probes);
	PD_FREE_VEC struct pd_bodies bodies = { 0 };
	if (may_be_collected || by_doubt[PD_TOO_LARGE])
		PD_TRY(pd_bodies_find(dwarf, &bodies));
	ret->is_dead = pd_alloc_array(probes->records.count, 1);
	if (!ret->is_dead)
		return pd_no_memory();
	pd_vec_each(record, &probes->placeless) {
		const enum pd_doubt doubt = probes->places[*record].doubt;
		const bool has_body = has_nameless_body(probes->symbols, &bodies,
							probes->records.items[*record].key);
		/* Too large, with a body: a weak function that one without probes replaced. */
		ret->is_dead[*record] = doubt == PD_OVERRIDDEN || doubt == PD_DISCARDED ||
					(doubt == PD_NO_SYMBOL && may_be_collected && !has_body) ||
					(doubt == PD_TOO_LARGE && has_body);
	}
	return NULL;
}
