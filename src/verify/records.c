/*
 * Checks each top-level record of .pseudo_probe. One that placement could not give an address
 * becomes a finding of the matching kind. A record with absolute addresses, as after BOLT or --pin,
 * needs no placement but can still be wrong, so each of its probes is looked up in the symbol
 * table: it must lie in its own function, or in a fragment or a clone of it.
 */
#include "base/numbering.h"
#include "object/elf/producer.h"
#include "object/names/guid.h"
#include "probes/place/nameless_code.h"
#include "verify/verify.h"

struct record_check {
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	const struct pd_dead_records *dead;
	struct pd_findings *findings;
	struct pd_probed_code *probed;
	/*
	 * The file's own symbols, if those of `probes` are from a debug file that does not count.
	 */
	struct pd_symbols *own_symbols;
	bool lacks_symbols;   /* those of `probes` are incomplete */
	bool has_old_records; /* see may_be_in_caller */
	struct pd_probe_set set;
	struct pd_u64map undescribed;	  /* GUIDs already reported to have no descriptor */
	struct pd_u64map in_own_function; /* GUIDs with a probe in their own code */
	PD_VEC(uint32_t) foreign;	  /* absolute records that lie wholly in other functions */
};

static void record_check_deinit(struct record_check *check)
{
	pd_symbols_destroy(check->own_symbols);
	pd_probe_set_deinit(&check->set);
	pd_u64map_deinit(&check->undescribed);
	pd_u64map_deinit(&check->in_own_function);
	pd_vec_free(&check->foreign);
}

/* Whether the table has a symbol of the same name and address. */
static bool has_symbol(const struct pd_symbols *symbols, const struct pd_symbol *symbol)
{
	if (symbol == pd_symbol_named(symbols, symbol->guid))
		return true;
	size_t position = pd_vec_count_below(&symbols->by_address, symbol->address), tried = 0;
	for (const struct pd_symbol *alias;
	     (alias = pd_next_alias(symbols, symbol->address, &position));) {
		if (alias->guid == symbol->guid || tried++ == PD_MAX_ALIASES)
			return true;
	}
	return false;
}

/* What there is to report about the way that the record was placed. */
static enum pd_finding_kind finding_of_placement(const struct record_check *check, size_t record)
{
	const struct pd_probes *probes = check->probes;
	const struct pd_place *place = &probes->places[record];
	const struct pd_symbol *symbol = pd_symbol_number(probes->symbols, place->symbol);
	const uint64_t key = probes->records.items[record].key;
	const struct pd_symbols *counted =
		check->own_symbols ? check->own_symbols : probes->symbols;
	if (place->is_relative && counted->is_stripped)
		return PD_FOUND_STRIPPED;
	if (pd_record_is_dead(check->dead, record))
		return PD_FOUND_DEAD_RECORD;
	if (place->is_relative && symbol && !has_symbol(counted, symbol))
		return PD_FOUND_LOST_SYMBOL;
	switch ((enum pd_reason)place->reason) {
	case PD_NO_REASON:
		return place->is_relative && symbol && !probes->elf->is_object &&
				       (symbol->has_version || symbol->same_name != PD_NONE ||
					symbol != pd_symbol_named(probes->symbols, key))
			       ? PD_FOUND_NEEDS_PIN
			       : PD_FOUND_NOTHING;
	case PD_NO_SYMBOL:
	case PD_OVERRIDDEN:
		return PD_FOUND_LOST_SYMBOL;
	case PD_TOO_LARGE:
	case PD_SPLIT:
	case PD_NOT_CODE:
		return PD_FOUND_BAD_OFFSETS;
	case PD_AMBIGUOUS:
		return PD_FOUND_AMBIGUOUS;
	case PD_RELAXED:
		return PD_FOUND_RELAXED;
	default:
		return PD_FOUND_UNCERTAIN;
	}
}

/* Where a probe is, relative to the function of its record. */
enum location {
	IN_OWN_FUNCTION,
	PAST_END, /* just after its last byte, where an empty last block has its probe */
	IN_OTHER_FUNCTION,
	IN_NO_FUNCTION,
	LOCATIONS
};

/* `*own` caches the symbol of the record's function that last held a probe. It may be NULL. */
static enum location locate(const struct record_check *check, uint32_t record, uint64_t address,
			    const struct pd_symbol **own)
{
	const struct pd_probes *probes = check->probes;
	const struct pd_symbols *symbols = probes->symbols;
	const uint64_t guid = probes->records.items[record].guid;
	if (*own && address - (*own)->address < pd_symbol_extent(*own))
		return IN_OWN_FUNCTION;
	const struct pd_symbol *holder = pd_symbol_at(symbols, address);
	if (holder && pd_symbol_belongs_to(symbols, holder, guid)) {
		*own = holder;
		return IN_OWN_FUNCTION;
	}
	if (pd_is_past_end(probes, record, address))
		return PAST_END;
	/* An absolute record does not name its fragment or clone, so the end of any will do. */
	const struct pd_symbol *before = pd_symbol_at(symbols, address - 1);
	if (before && before != holder && pd_symbol_belongs_to(symbols, before, guid))
		return PAST_END;
	/* A function that is nothing but an empty block has no bytes at all. */
	const struct pd_symbol *named = pd_symbol_named(symbols, guid);
	if (named && !named->size && named->address == address)
		return PAST_END;
	/* If the function has no symbol, one that no descriptor has can be its new name. */
	if (!holder ||
	    (!named && !pd_descriptor_of(check->names, pd_guid(pd_source_name(holder->name)))))
		return IN_NO_FUNCTION;
	return IN_OTHER_FUNCTION;
}

/*
 * Whether the probe may rightly lie in another function. When an inlined block has no debug
 * location, as without -g or after two blocks were merged, old compilers add its probe to the
 * callee's own record. That cannot happen to a call, which has a probe only if it has a location.
 */
static bool may_be_in_caller(const struct record_check *check, const struct pd_probe *probe)
{
	return check->has_old_records && probe->type == PD_BLOCK;
}

/* Reports the probes of the decoded record that are in other functions. */
static void report_outside(struct record_check *check, uint32_t record, bool is_whole_record)
{
	const struct pd_symbol *own = NULL;
	pd_vec_each(probe, &check->set.probes) {
		if (probe->placement == PD_EXACT &&
		    (is_whole_record || !may_be_in_caller(check, probe)) &&
		    locate(check, record, probe->address, &own) == IN_OTHER_FUNCTION)
			pd_findings_add(check->findings, PD_FOUND_OUTSIDE_FUNCTION,
					pd_probe_example(&check->set, probe));
	}
}

static struct pd_error *add_to(struct pd_u64map *set, uint64_t key)
{
	return pd_u64map_number(set, key) == PD_NONE ? pd_no_memory() : NULL;
}

/* Checks the probes of the decoded record, and notes which functions they are in. */
static struct pd_error *check_addresses(struct record_check *check, uint32_t number)
{
	const struct pd_probes *probes = check->probes;
	const struct pd_record *record = &probes->records.items[number];
	const bool is_relative = probes->places[number].is_relative && !record->has_absolute;
	const struct pd_symbol *own =
		pd_symbol_number(probes->symbols, probes->places[number].symbol);
	const struct pd_symbol *last_added = NULL;
	/* Without -g, inlined code is a record of the callee that is counted from the caller. */
	const bool is_inlined = is_relative && own && record->key != record->guid &&
				!pd_symbol_belongs_to(probes->symbols, own, record->guid);
	size_t counts[LOCATIONS] = { 0 };
	pd_vec_each(probe, &check->set.probes) {
		const struct pd_example example = pd_probe_example(&check->set, probe);
		if (probe->placement != PD_EXACT)
			continue;
		const enum location where =
			!is_relative ? locate(check, number, probe->address, &own)
			: pd_is_past_end(probes, number, probe->address) ? PAST_END
									 : IN_OWN_FUNCTION;
		counts[where]++;
		if (own && own != last_added && !is_inlined)
			PD_TRY(add_to(&check->probed->starts, own->address));
		last_added = own;
		if (where == IN_NO_FUNCTION &&
		    !pd_elf_is_code(pd_elf_section_at(probes->elf, probe->address)))
			pd_findings_add(check->findings, PD_FOUND_OUTSIDE_CODE, example);
	}
	if (!counts[IN_OWN_FUNCTION])
		return !counts[IN_OTHER_FUNCTION] || pd_vec_push(&check->foreign, number)
			       ? NULL
			       : pd_no_memory();
	if (counts[IN_OTHER_FUNCTION])
		report_outside(check, number, false);
	return add_to(&check->in_own_function, record->guid);
}

/*
 * A record that lies wholly in other functions may be healthy: it is what inlined code without
 * debug locations becomes. It is damage only if its function has code of its own, and no probe is
 * there. BOLT does that damage to a function that has no symbol of its name, too. Calls or DWARF
 * then show that the record is a whole function's.
 */
static struct pd_error *check_foreign_records(struct record_check *check, struct pd_binary *binary)
{
	PD_FREE_VEC struct pd_bodies bodies = { 0 };
	const bool is_bolts = check->foreign.count && pd_probes_are_bolts(check->probes);
	if (is_bolts) {
		struct pd_lazy_dwarf dwarf = { 0 };
		struct pd_range all = { 0, UINT64_MAX };
		PD_TRY(pd_binary_dwarf(binary, &dwarf.opened));
		PD_TRY(pd_bodies_find(&dwarf, &(struct pd_ranges){ &all, 1, 1 }, &bodies));
	}
	pd_vec_each(number, &check->foreign) {
		const struct pd_record *record = &check->probes->records.items[*number];
		const uint64_t guid = record->guid;
		const bool has_code =
			pd_symbol_named(check->probes->symbols, guid) ||
			(is_bolts && !check->lacks_symbols &&
			 (pd_record_has_calls(record) ||
			  pd_vec_count_below(&bodies, guid) < pd_vec_count_up_to(&bodies, guid)));
		if (!has_code || pd_u64map_get(&check->in_own_function, guid) != PD_NONE)
			continue;
		pd_probe_set_clear(&check->set);
		PD_TRY(pd_probe_set_decode(&check->set, check->probes, *number));
		report_outside(check, *number, true);
		PD_TRY(add_to(&check->probed->reported, guid));
	}
	return NULL;
}

/*
 * Where symbols show what code is there, the check of completeness decides whether deleted probes
 * are a fault.
 */
static void check_deletion(struct record_check *check)
{
	if (!check->lacks_symbols)
		return;
	pd_vec_each(probe, &check->set.probes) {
		if (probe->placement != PD_DELETED)
			return;
	}
	pd_vec_each(probe, &check->set.probes)
		pd_findings_add(check->findings, PD_FOUND_DELETED,
				pd_probe_example(&check->set, probe));
}

static struct pd_error *check_descriptors(struct record_check *check)
{
	pd_vec_each(node, &check->set.nodes) {
		if (pd_descriptor_of(check->names, node->guid) ||
		    pd_u64map_get(&check->undescribed, node->guid) != PD_NONE)
			continue;
		PD_TRY(add_to(&check->undescribed, node->guid));
		pd_findings_add(check->findings, PD_FOUND_NO_DESCRIPTOR,
				(struct pd_example){ .guid = node->guid });
	}
	return NULL;
}

struct pd_error *pd_verify_records(struct pd_binary *binary, const struct pd_probes *probes,
				   struct pd_findings *findings, struct pd_probed_code *probed)
{
	const struct pd_producer producer = pd_producer_of(probes->elf);
	PD_SCOPED(record_check) check = {
		.probes = probes,
		.names = pd_binary_names(binary),
		.findings = findings,
		.probed = probed,
		.lacks_symbols = pd_symbols_are_incomplete(probes->symbols),
		.has_old_records = pd_some_clang_lacks(&producer, PD_CLANG_RELATIVE_RECORDS),
	};
	if (probes->totals.relative && probes->symbols->elf != pd_binary_elf(binary) &&
	    !pd_debug_file_counts(binary))
		PD_TRY(pd_symbols_load(pd_binary_elf(binary), &check.own_symbols));
	PD_TRY(pd_binary_dead_records(binary, &check.dead));
	for (uint32_t number = 0; number < probes->records.count; number++) {
		const struct pd_record *record = &probes->records.items[number];
		if (!record->probes)
			continue;
		pd_findings_add(findings, finding_of_placement(&check, number),
				(struct pd_example){ .guid = record->guid });
		if (pd_record_placement(probes, number) != PD_EXACT &&
		    !pd_record_is_dead(check.dead, number))
			PD_TRY(add_to(&probed->reported, record->key));
		pd_probe_set_clear(&check.set);
		PD_TRY(pd_probe_set_decode(&check.set, probes, number));
		if (check.names->list.count)
			PD_TRY(check_descriptors(&check));
		check_deletion(&check);
		PD_TRY(check_addresses(&check, number));
	}
	return check_foreign_records(&check, binary);
}
