#include "codec/guid.h"
#include "elf/producer.h"
#include "verify/verify.h"

/* Functions of one name, or names of one function, that are compared. */
#define MOST_ALIASES 4096

struct audit {
	struct pd_binary *binary;
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	struct pd_findings *findings;
	struct pd_producer producer;
	struct pd_probe_set set;
	const struct pd_dead_records *dead;
	struct pd_u64map nameless;  /* GUIDs without a descriptor */
	struct pd_u64map at_home;   /* GUIDs that have a probe in their own function */
	PD_VEC(uint32_t) wanderers; /* absolute records that have none there */
};

static void audit_deinit(struct audit *audit)
{
	pd_probe_set_deinit(&audit->set);
	pd_u64map_deinit(&audit->nameless);
	pd_u64map_deinit(&audit->at_home);
	pd_vec_free(&audit->wanderers);
}

/* PD_FINDING_KINDS if nothing is wrong. */
static enum pd_finding_kind judge_placement(struct audit *audit, size_t record)
{
	const struct pd_probes *probes = audit->probes;
	const struct pd_place *place = &probes->places[record];
	const struct pd_symbol *symbol = pd_symbol_number(probes->symbols, place->symbol);
	const uint64_t key = probes->records.items[record].key;
	const bool has_table =
		pd_binary_options(audit->binary)->debug_file
			? !probes->symbols->is_stripped
			: pd_elf_find(pd_binary_elf(audit->binary), ".symtab", NULL) != NULL;
	if (place->is_relative && !has_table)
		return PD_FOUND_STRIPPED;
	if (pd_record_is_dead(audit->dead, record))
		return PD_FOUND_DEAD_RECORD;
	switch ((enum pd_doubt)place->doubt) {
	case PD_NO_DOUBT:
		return place->is_relative && symbol && !probes->elf->is_object &&
				       (symbol->has_version || symbol->same_name != PD_NONE ||
					symbol != pd_symbol_named(probes->symbols, key))
			       ? PD_FOUND_NEEDS_PIN
			       : PD_FINDING_KINDS;
	case PD_NO_SYMBOL:
		return PD_FOUND_LOST_SYMBOL;
	case PD_TOO_LARGE:
	case PD_SPLIT:
	case PD_NOT_CODE:
		return PD_FOUND_BAD_OFFSETS;
	default:
		return PD_FOUND_UNCERTAIN;
	}
}

/* Whether a symbol of `name` is at the address of one that has the GUID. */
static bool is_alias_of(const struct pd_symbols *symbols, struct pd_bytes name, uint64_t guid)
{
	const uint64_t own = pd_guid(name);
	size_t steps = 0;
	pd_symbols_each(named, symbols, own) {
		pd_symbols_each(wanted, symbols, guid) {
			if (named->address == wanted->address || steps++ > MOST_ALIASES)
				return true;
		}
	}
	return own == guid;
}

/* Fragments and clones are named after their function: f.cold.0, f.llvm.123, f.resume. */
static bool is_part_of(const struct pd_symbols *symbols, const struct pd_symbol *symbol,
		       uint64_t guid)
{
	size_t steps = 0;
	for (size_t i = pd_vec_count_below(&symbols->by_address, symbol->address);
	     i < symbols->by_address.count && symbols->by_address.items[i].key == symbol->address;
	     i++) {
		struct pd_bytes suffix,
			name = symbols->list.items[symbols->by_address.items[i].index].name;
		size_t cuts = 0;
		do {
			if (steps++ > MOST_ALIASES || is_alias_of(symbols, name, guid))
				return true;
		} while (cuts++ < PD_MOST_SUFFIXES && pd_bytes_cut_last(name, '.', &name, &suffix));
	}
	return false;
}

enum whereabouts {
	AT_HOME,
	PAST_END,
	ELSEWHERE,
	UNDER_NO_SYMBOL
};

/* `home` is the symbol that the record was last seen in, or NULL. */
static enum whereabouts locate(const struct pd_symbols *symbols, uint64_t address, uint64_t guid,
			       const struct pd_symbol **home)
{
	if (*home && address - (*home)->address < (*home)->size)
		return AT_HOME;
	const struct pd_symbol *holder = pd_symbol_at(symbols, address);
	if (holder && is_part_of(symbols, holder, guid)) {
		*home = holder;
		return AT_HOME;
	}
	const struct pd_symbol *before = pd_symbol_at(symbols, address - 1);
	if (before && before != holder && is_part_of(symbols, before, guid))
		return PAST_END;
	/* A function that is nothing but an empty block has no bytes at all. */
	const struct pd_symbol *named = pd_symbol_named(symbols, guid);
	if (named && !named->size && named->address == address)
		return PAST_END;
	return holder ? ELSEWHERE : UNDER_NO_SYMBOL;
}

static void report_elsewhere(struct audit *audit, uint64_t guid)
{
	const struct pd_symbol *home = NULL;
	pd_vec_each(probe, &audit->set.probes) {
		if (probe->placement == PD_EXACT &&
		    locate(audit->probes->symbols, probe->address, guid, &home) == ELSEWHERE)
			pd_findings_add(audit->findings, PD_FOUND_OUTSIDE_FUNCTION,
					pd_probe_example(&audit->set, probe));
	}
}

static struct pd_error *mark(struct pd_u64map *set, uint64_t guid)
{
	uint32_t *slot = pd_u64map_at(set, guid);
	if (slot)
		*slot = 0;
	return slot ? NULL : pd_no_memory();
}

static struct pd_error *check_addresses(struct audit *audit, uint32_t number)
{
	const struct pd_probes *probes = audit->probes;
	const struct pd_record *record = &probes->records.items[number];
	const struct pd_symbol *home =
		pd_symbol_number(probes->symbols, probes->places[number].symbol);
	const bool is_relative = probes->places[number].is_relative && !record->has_absolute;
	size_t counts[UNDER_NO_SYMBOL + 1] = { 0 };
	pd_vec_each(probe, &audit->set.probes) {
		const struct pd_example example = pd_probe_example(&audit->set, probe);
		if (probe->placement == PD_DELETED)
			pd_findings_add(audit->findings, PD_FOUND_DELETED, example);
		if (probe->placement != PD_EXACT)
			continue;
		const enum whereabouts where =
			!is_relative ? locate(probes->symbols, probe->address, record->guid, &home)
			: pd_is_past_end(probes, number, probe->address) ? PAST_END
									 : AT_HOME;
		counts[where]++;
		if (where == PAST_END)
			pd_findings_add(audit->findings, PD_FOUND_PAST_END, example);
		else if (where == UNDER_NO_SYMBOL &&
			 !pd_elf_is_code(pd_elf_section_at(probes->elf, probe->address)))
			pd_findings_add(audit->findings, PD_FOUND_OUTSIDE_CODE, example);
	}
	if (!counts[AT_HOME])
		return !counts[ELSEWHERE] || pd_vec_push(&audit->wanderers, number)
			       ? NULL
			       : pd_no_memory();
	/* Without -g, old compilers add a function's inlined copies to its own record. */
	const bool may_span = pd_some_clang_lacks(&audit->producer, PD_CLANG_RELATIVE_RECORDS) &&
			      record->nodes == 1 && !record->direct_calls &&
			      !record->indirect_calls;
	if (counts[ELSEWHERE] && !may_span)
		report_elsewhere(audit, record->guid);
	return mark(&audit->at_home, record->guid);
}

/*
 * Inlined code that lost its place in the tree is a record that lies wholly in another function.
 * That is damage only if the function has code of its own and no probe in it.
 */
static struct pd_error *check_wanderers(struct audit *audit)
{
	pd_vec_each(number, &audit->wanderers) {
		const uint64_t guid = audit->probes->records.items[*number].guid;
		if (!pd_symbol_named(audit->probes->symbols, guid) ||
		    pd_u64map_get(&audit->at_home, guid) != PD_NONE)
			continue;
		pd_probe_set_clear(&audit->set);
		PD_TRY(pd_probe_set_decode(&audit->set, audit->probes, *number));
		report_elsewhere(audit, guid);
	}
	return NULL;
}

static struct pd_error *check_names(struct audit *audit)
{
	pd_vec_each(node, &audit->set.nodes) {
		if (pd_descriptor_of(audit->names, node->guid) ||
		    pd_u64map_get(&audit->nameless, node->guid) != PD_NONE)
			continue;
		PD_TRY(mark(&audit->nameless, node->guid));
		pd_findings_add(audit->findings, PD_FOUND_NO_DESCRIPTOR,
				(struct pd_example){ .guid = node->guid });
	}
	return NULL;
}

struct pd_error *pd_verify_records(struct pd_binary *binary, const struct pd_probes *probes,
				   struct pd_findings *findings)
{
	PD_SCOPED(audit) audit = { .binary = binary,
				   .probes = probes,
				   .names = pd_binary_names(binary),
				   .findings = findings,
				   .producer = pd_producer_of(probes->elf) };
	PD_TRY(pd_binary_dead_records(binary, &audit.dead));
	for (uint32_t record = 0; record < probes->records.count; record++) {
		if (!probes->records.items[record].probes)
			continue;
		const enum pd_finding_kind kind = judge_placement(&audit, record);
		if (kind != PD_FINDING_KINDS)
			pd_findings_add(
				findings, kind,
				(struct pd_example){ .guid = probes->records.items[record].guid });
		pd_probe_set_clear(&audit.set);
		PD_TRY(pd_probe_set_decode(&audit.set, probes, record));
		PD_TRY(check_names(&audit));
		PD_TRY(check_addresses(&audit, record));
	}
	return check_wanderers(&audit);
}
