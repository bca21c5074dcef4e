#include "model/dead_records.h"

#include "codec/guid.h"

/* From this version on, lld and GNU ld drop a record with its code. */
#define FIRST_CLANG_WITHOUT_DEAD_RECORDS 17

void pd_coroner_deinit(struct pd_coroner *coroner)
{
	pd_vec_free(&coroner->bodies);
}

/* The C runtime's start-up code always has local functions, until `strip -x` takes them. */
static bool lost_its_locals(const struct pd_symbols *symbols)
{
	pd_vec_each(symbol, &symbols->list) {
		if (symbol->binding == STB_LOCAL)
			return false;
	}
	return pd_elf_find(symbols->elf, ".init_array", NULL);
}

static bool expects_no_dead(struct pd_coroner *coroner)
{
	const struct pd_probes *probes = coroner->probes;
	if (!coroner->is_briefed) {
		const struct pd_producer producer = pd_producer_of(probes->elf);
		coroner->expects_no_dead =
			(!producer.keeps_dead_records &&
			 producer.oldest_clang >= FIRST_CLANG_WITHOUT_DEAD_RECORDS) ||
			!probes->spans.count || probes->symbols->is_stripped ||
			lost_its_locals(probes->symbols);
	}
	coroner->is_briefed = true;
	return coroner->expects_no_dead;
}

/* Whether DWARF has code of that name that no symbol of that name, or fragment of it, is on. */
static bool has_nameless_body(struct pd_coroner *coroner, uint64_t key)
{
	if (!coroner->has_bodies)
		pd_error_destroy(pd_bodies_find(coroner->binary, &coroner->bodies));
	coroner->has_bodies = true;
	for (size_t i = pd_vec_count_below(&coroner->bodies, key);
	     i < coroner->bodies.count && coroner->bodies.items[i].guid == key; i++) {
		const struct pd_symbol *symbol =
			pd_symbol_at(coroner->probes->symbols, coroner->bodies.items[i].address);
		if (!symbol ||
		    (symbol->guid != key && pd_guid(pd_fragment_parent(symbol->name)) != key))
			return true;
	}
	return false;
}

bool pd_record_is_dead(struct pd_coroner *coroner, size_t record)
{
	const enum pd_doubt doubt = coroner->probes->places[record].doubt;
	const uint64_t key = coroner->probes->records.items[record].key;
	if (doubt == PD_NO_SYMBOL)
		return !expects_no_dead(coroner) && !has_nameless_body(coroner, key);
	/* A weak function that one without probes replaced. */
	if (doubt == PD_TOO_LARGE)
		return has_nameless_body(coroner, key);
	return doubt == PD_OVERRIDDEN || doubt == PD_DISCARDED;
}

struct pd_error *pd_require_live_records_placed(struct pd_binary *binary,
						const struct pd_probes *probes)
{
	PD_SCOPED(pd_coroner) coroner = { .binary = binary, .probes = probes };
	pd_vec_each(record, &probes->placeless) {
		const enum pd_doubt doubt = probes->places[*record].doubt;
		if (pd_doubt_placement(doubt) == PD_UNRESOLVED &&
		    !pd_record_is_dead(&coroner, *record))
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: probes of code that can run are unresolved (%s), so their samples would be lost; --verify gives the remedy, and --pin gives them up",
				binary->elf->path, pd_doubt_name(doubt));
	}
	return NULL;
}
