/*
 * Checks the probes that BOLT wrote for two kinds of damage that leave every probe on a valid
 * instruction.
 *
 * BOLT finds a function by one of its names only. The record of an alias, such as a constructor or
 * a function that the linker folded, is counted from the previous probe instead, so its entry lands
 * in the middle of some function. BOLT also drops the records of some functions that it folds.
 *
 * Where the symbols do not show the damage for certain, a suspicion fails the check too. Otherwise
 * strip would make a broken file pass.
 */
#include "object/elf/contents.h"
#include "verify/verify.h"

enum {
	TOP_LEVEL = 1,
	INLINED = 2
};

struct bolt_check {
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	struct pd_findings *findings;
	bool lacks_symbols;
	uint64_t *entries;   /* for each record, the address of its entry probe, or 0 */
	uint8_t *records_of; /* for each descriptor, the kinds of record that its function has */
	struct pd_probe_set set;
};

static void bolt_check_deinit(struct bolt_check *check)
{
	free(check->entries);
	free(check->records_of);
	pd_probe_set_deinit(&check->set);
}

static struct pd_error *read_record(struct bolt_check *check, size_t record)
{
	pd_probe_set_clear(&check->set);
	PD_TRY(pd_probe_set_decode(&check->set, check->probes, record));
	pd_vec_each(node, &check->set.nodes) {
		const struct pd_descriptor *descriptor = pd_descriptor_of(check->names, node->guid);
		/* BOLT leaves an empty record where it drops the probes. */
		if (descriptor && check->set.probes.count)
			check->records_of[descriptor - check->names->list.items] |=
				node->depth ? INLINED : TOP_LEVEL;
	}
	uint64_t *entry = &check->entries[record];
	pd_vec_each(probe, &check->set.probes) {
		if (!probe->node && probe->type == PD_BLOCK && probe->index == PD_ENTRY_INDEX &&
		    probe->placement == PD_EXACT && (!*entry || probe->address < *entry))
			*entry = probe->address;
	}
	return NULL;
}

/* Whether the name has the C2 or D2 of a constructor or destructor, which have aliases. */
static bool may_have_alias(struct pd_bytes name)
{
	for (size_t i = 2; pd_bytes_starts(name, "_Z") && i + 2 < name.size; i++) {
		const uint8_t *at = &name.data[i];
		if ((at[0] == 'C' || at[0] == 'D') && at[1] == '2' && strchr("EIB", at[2]))
			return true;
	}
	return false;
}

/*
 * Whether the record's entry is on a later block of another function. If `symbol`, the record's
 * own, is given, only its aliases count.
 */
static struct pd_error *enters_another(struct bolt_check *check, size_t record,
				       const struct pd_symbol *symbol, bool *ret)
{
	const struct pd_probes *probes = check->probes;
	const struct pd_range entry = { check->entries[record], check->entries[record] };
	*ret = false;
	if (!entry.first || (symbol && symbol->address == entry.first))
		return NULL;
	PD_TRY(pd_probe_set_select(&check->set, probes,
				   (struct pd_selection){ &entry, 1, NULL, 1 }));
	pd_vec_each(probe, &check->set.probes) {
		const uint32_t other = check->set.nodes.items[probe->node].record;
		const uint64_t guid = probes->records.items[other].guid;
		const struct pd_symbol *alias = pd_symbol_named(probes->symbols, guid);
		*ret |= guid != probes->records.items[record].guid && check->entries[other] &&
			check->entries[other] != entry.first &&
			(!symbol || (alias && alias->address == symbol->address &&
				     check->entries[other] == alias->address));
	}
	return NULL;
}

/* Reports a record whose entry probe is, or may be, in the middle of another function. */
static struct pd_error *check_entry(struct bolt_check *check, size_t record)
{
	const uint64_t guid = check->probes->records.items[record].guid;
	const struct pd_symbol *symbol = pd_symbol_named(check->probes->symbols, guid);
	const bool is_alias = may_have_alias(pd_name_of(check->names, guid));
	/* An entry outside the symbol may be in a function that has lost its own. */
	if (symbol && check->lacks_symbols &&
	    check->entries[record] - symbol->address > symbol->size)
		symbol = NULL;
	if (!symbol && !check->lacks_symbols && !is_alias)
		return NULL;
	bool is_suspect = !symbol && check->lacks_symbols && is_alias && check->entries[record];
	if (!is_suspect)
		PD_TRY(enters_another(check, record, symbol, &is_suspect));
	if (is_suspect)
		pd_findings_add(check->findings,
				symbol ? PD_FOUND_OUTSIDE_FUNCTION : PD_FOUND_UNCHECKED_BOLT,
				(struct pd_example){ .guid = guid });
	return NULL;
}

/* Whether a symbol of another function with a record starts at the same address. */
static bool is_folded(const struct bolt_check *check, const struct pd_symbol *symbol)
{
	const struct pd_symbols *symbols = check->probes->symbols;
	size_t position = pd_vec_count_below(&symbols->by_address, symbol->address), tried = 0;
	for (const struct pd_symbol *alias;
	     (alias = pd_next_alias(symbols, symbol->address, &position)) &&
	     tried++ < PD_MAX_ALIASES_SEARCHED;) {
		const struct pd_descriptor *other = pd_descriptor_of(check->names, alias->guid);
		if (other && (check->records_of[other - check->names->list.items] & TOP_LEVEL))
			return symbol->size;
	}
	return false;
}

/* If BOLT may have folded functions, reports those without a record that may be among them. */
static void check_dropped(struct bolt_check *check, struct pd_binary *binary)
{
	/* The note has BOLT's command line. */
	struct pd_elf *holder = pd_binary_holder(binary, ".note.bolt_info");
	const struct pd_bytes note =
		holder ? pd_elf_peek(holder, ".note.bolt_info") : (struct pd_bytes){ 0 };
	if (note.size && !memmem(note.data, note.size, "-icf", strlen("-icf")))
		return;
	pd_vec_each(descriptor, &check->names->list) {
		const uint64_t guid = descriptor->desc.guid;
		const uint8_t records = check->records_of[descriptor - check->names->list.items];
		if (descriptor != pd_descriptor_of(check->names, guid) || (records & TOP_LEVEL))
			continue;
		const struct pd_symbol *symbol = pd_symbol_named(check->probes->symbols, guid);
		if (symbol ? is_folded(check, symbol) : check->lacks_symbols && !records)
			pd_findings_add(check->findings, PD_FOUND_UNCHECKED_BOLT,
					(struct pd_example){ .guid = guid });
	}
}

struct pd_error *pd_verify_bolts_probes(struct pd_binary *binary, const struct pd_probes *probes,
					struct pd_findings *findings)
{
	if (!pd_probes_are_bolts(probes))
		return NULL;
	const struct pd_descriptors *names = pd_binary_names(binary);
	PD_SCOPED(bolt_check) check = {
		.probes = probes,
		.names = names,
		.findings = findings,
		.lacks_symbols = pd_symbols_are_incomplete(probes->symbols),
		.entries = pd_alloc_array(probes->records.count, sizeof(uint64_t)),
		.records_of = pd_alloc_array(names->list.count, 1),
	};
	if (!check.entries || !check.records_of)
		return pd_no_memory();
	for (size_t i = 0; i < probes->records.count; i++)
		PD_TRY(read_record(&check, i));
	for (size_t i = 0; i < probes->records.count; i++)
		PD_TRY(check_entry(&check, i));
	check_dropped(&check, binary);
	return NULL;
}
