/*
 * Since clang 16 a top-level record is relative: it holds offsets from the start of its function,
 * and names the function only by a key, which is the GUID (a hash) of its symbol's name. If `main`
 * is at 0x1140 and the record with its key has offsets 4 and 9, the probes are at 0x1144 and
 * 0x1149. Finding that base takes five steps:
 *
 *   1. Records with absolute addresses, from older clangs and BOLT, need no symbol (chain.c).
 *   2. Each other record goes on the first symbol of its name. This settles nearly all.
 *   3. Where a name turns out to be ambiguous, its records are placed again (ambiguous.c).
 *   4. A record without a symbol may have a versioned one of another name (versioned.c).
 *   5. Where the compiler is known to write wrong offsets, the placement becomes a guess.
 *
 * Step 2 and the search for ambiguous names run on every record, so they avoid DWARF and the code
 * wherever they can.
 */
#include "probes/place/place.h"

#include "base/parallel.h"
#include "object/names/guid.h"
#include "probes/place/resolver.h"

#define RECORDS_PER_TASK 16384
#define LOOK_AHEAD 16

/*
 * What is known about a name. The arrays called `names` hold these flags for each symbol, and a
 * name's are at its first symbol.
 */
enum {
	HAS_RECORD = 1, /* a relative record has it as its key */
	HAS_OWN_RECORD =
		2, /* one of those is of the function itself, not of code inlined into it */
	IS_AMBIGUOUS = 4,
	IS_SPLIT =
		8 /* its function has a fragment, such as f.cold, that no record is counted from */
};

/* Step 2: puts each relative record on the first symbol of its name. */
static struct pd_error *place_by_name(void *context, uint32_t worker, size_t task)
{
	(void)worker;
	const struct pd_resolver *resolver = context;
	const struct pd_symbols *symbols = resolver->symbols;
	const struct pd_record *records = resolver->probes->records.items;
	struct pd_place *places = resolver->probes->places;
	const size_t first = task * RECORDS_PER_TASK;
	const size_t end = PD_MIN(first + RECORDS_PER_TASK, resolver->probes->records.count);

	/* The hash table and the symbols are read at random, so each has a loop that prefetches. */
	for (size_t i = first; i < end; i++) {
		if (!places[i].is_relative || !records[i].probes)
			continue;
		pd_u64map_prefetch(&symbols->by_guid, records[PD_MIN(i + LOOK_AHEAD, end - 1)].key);
		places[i].symbol = pd_u64map_get(&symbols->by_guid, records[i].key);
		places[i].reason = PD_NO_SYMBOL;
	}
	for (size_t i = first; i < end; i++) {
		__builtin_prefetch(
			pd_symbol_number(symbols, places[PD_MIN(i + LOOK_AHEAD, end - 1)].symbol));
		const struct pd_symbol *symbol = pd_symbol_number(symbols, places[i].symbol);
		if (!symbol)
			continue;
		const enum pd_reason reason =
			pd_record_fits(&records[i], symbol) ? PD_NO_REASON : PD_TOO_LARGE;
		pd_place_on(resolver, i, symbol,
			    symbol->same_name != PD_NONE ? PD_AMBIGUOUS : reason);
	}
	return NULL;
}

/*
 * Marks a name as ambiguous if it has several symbols, a record that does not fit, or the same
 * record twice. A flag finds repeats of a function's own record. Records that name the symbol by a
 * sentinel are repeats only if their GUIDs agree too, which takes a hash table.
 */
static struct pd_error *find_ambiguous_names(const struct pd_probes *probes, uint8_t *names,
					     bool *ret_any)
{
	PD_FREE_VEC PD_VEC(struct pd_keyed) by_sentinel = { 0 };
	if (!pd_vec_reserve(&by_sentinel, probes->records.count))
		return pd_no_memory();
	for (size_t i = 0; i < probes->records.count; i++) {
		const struct pd_record *record = &probes->records.items[i];
		const struct pd_place *place = &probes->places[i];
		if (place->symbol == PD_NONE)
			continue;
		const uint8_t own = record->guid == record->key ? HAS_OWN_RECORD : 0;
		const bool is_ambiguous = place->reason || (names[place->symbol] & own);
		names[place->symbol] |= HAS_RECORD | own | (is_ambiguous ? IS_AMBIGUOUS : 0);
		*ret_any |= is_ambiguous;
		if (!own)
			by_sentinel.items[by_sentinel.count++] =
				(struct pd_keyed){ pd_hash_mix(record->key) ^ record->guid,
						   place->symbol };
	}

	PD_SCOPED(pd_u64map) seen = { 0 };
	if (by_sentinel.count && !pd_u64map_reserve(&seen, by_sentinel.count + 1))
		return pd_no_memory();
	for (size_t i = 0; i < by_sentinel.count; i++) {
		pd_u64map_prefetch(
			&seen,
			by_sentinel.items[PD_MIN(i + LOOK_AHEAD, by_sentinel.count - 1)].key);
		uint32_t *symbol = pd_u64map_at(&seen, by_sentinel.items[i].key);
		if (!symbol)
			return pd_no_memory();
		if (*symbol != PD_NONE) {
			names[by_sentinel.items[i].index] |= IS_AMBIGUOUS;
			*ret_any = true;
		}
		*symbol = by_sentinel.items[i].index;
	}
	return NULL;
}

/* The first symbol of the record's name, or PD_NONE if no relative record has that name. */
static uint32_t name_of_record(const struct pd_probes *probes, const uint8_t *names, size_t record)
{
	const struct pd_place *place = &probes->places[record];
	const uint32_t symbol = place->is_relative
					? place->symbol
					: pd_u64map_get(&probes->symbols->by_guid,
							probes->records.items[record].guid);
	return symbol != PD_NONE && (names[symbol] & HAS_RECORD) ? symbol : PD_NONE;
}

/*
 * Marks a name as ambiguous if it has another function that the symbols alone do not show: one with
 * an absolute record, or a weak one that was overridden. The code of the latter stays in the file
 * without a symbol, so DWARF is asked what is in the gaps between symbols.
 */
static struct pd_error *find_other_functions(struct pd_resolver *resolver, uint8_t *names,
					     bool *ret_any)
{
	const struct pd_probes *probes = resolver->probes;
	const struct pd_symbols *symbols = resolver->symbols;
	PD_FREE_VEC struct pd_ranges gaps = { 0 };
	PD_FREE uint8_t *is_probed = pd_alloc_array(symbols->list.count, 1);
	if (!is_probed)
		return pd_no_memory();
	for (uint32_t i = 0; i < symbols->list.count; i++) {
		const uint32_t next = symbols->list.items[i].same_name;
		is_probed[i] |= names[i] & HAS_RECORD;
		if (next != PD_NONE)
			is_probed[next] = is_probed[i];
	}
	for (size_t i = 0; i < probes->records.count; i++) {
		if (probes->places[i].is_relative)
			continue;
		const struct pd_symbol *symbol =
			pd_symbol_named(symbols, probes->records.items[i].guid);
		if (!symbol)
			continue;
		const size_t number = (size_t)(symbol - symbols->list.items);
		is_probed[number] = true;
		names[number] |= IS_AMBIGUOUS;
		*ret_any |= names[number] & HAS_RECORD;
	}
	if (!symbols->is_stripped)
		PD_TRY(pd_gaps_find(resolver->code, symbols, is_probed, &gaps));
	if (gaps.count <= PD_MAX_CODE_GAPS || *ret_any)
		PD_TRY(pd_bodies_find(resolver->dwarf, &gaps, &resolver->nameless));
	pd_vec_each(body, &resolver->nameless) {
		const uint32_t symbol = pd_u64map_get(&symbols->by_guid, body->guid);
		if (symbol != PD_NONE) {
			names[symbol] |= IS_AMBIGUOUS;
			*ret_any = true;
		}
	}
	return NULL;
}

/*
 * Marks the names whose one record may be that of a removed function of the same name. Under
 * --gc-sections, GNU ld drops all records of an object from clang 15 or older. It and lld also keep
 * or drop as a whole the records that `ld -r` has joined. Either way a live function can lose its
 * record while a dead one keeps its own.
 */
static void find_lost_namesakes(struct pd_resolver *resolver,
				const struct pd_descriptors *descriptors, uint8_t *names,
				bool *ret_any)
{
	const struct pd_probes *probes = resolver->probes;
	const struct pd_producer *producer = &resolver->producer;
	bool is_at_risk = !producer->has_symbols_in_link_order &&
			  pd_some_clang_lacks(producer, PD_CLANG_RELATIVE_RECORDS);
	for (size_t i = 0; !is_at_risk && i < probes->records.count; i++)
		is_at_risk = probes->places[i].reason == PD_NO_SYMBOL;
	if (!is_at_risk || !descriptors || probes->symbols->is_stripped)
		return;
	resolver->compiled = descriptors;
	for (size_t i = 0; i < probes->symbols->list.count; i++) {
		if ((names[i] & HAS_RECORD) &&
		    pd_functions_compiled(descriptors, probes->symbols->list.items[i].guid) > 1) {
			names[i] |= IS_AMBIGUOUS;
			*ret_any = true;
		}
	}
}

/* Step 3. */
static struct pd_error *place_ambiguous_names(struct pd_resolver *resolver, const uint8_t *names)
{
	const struct pd_probes *probes = resolver->probes;
	PD_FREE_VEC PD_VEC(struct pd_keyed) records = { 0 };
	for (size_t i = 0; i < probes->records.count; i++) {
		const uint32_t symbol = name_of_record(probes, names, i);
		if (symbol != PD_NONE && (names[symbol] & IS_AMBIGUOUS) &&
		    !pd_vec_push(&records,
				 (struct pd_keyed){ probes->records.items[i].key, (uint32_t)i }))
			return pd_no_memory();
	}
	if (!pd_vec_sort_by_key(&records))
		return pd_no_memory();
	return pd_place_ambiguous(resolver, records.items, records.count);
}

/*
 * Marks the functions that have a fragment, such as f.cold, that no record's sentinel names. The
 * compiler then counted the fragment's probes from the wrong start. True if there is any.
 */
static bool find_split_functions(const struct pd_symbols *symbols, uint8_t *names)
{
	bool any = false;
	for (size_t i = 0; symbols->fragments && i < symbols->list.count; i++) {
		const struct pd_symbol *fragment = &symbols->list.items[i];
		if (fragment->type != STT_NOTYPE ||
		    (names[pd_u64map_get(&symbols->by_guid, fragment->guid)] & HAS_RECORD))
			continue;
		const struct pd_bytes parent = pd_fragment_parent(fragment->name);
		const uint32_t symbol =
			parent.size ? pd_u64map_get(&symbols->by_guid, pd_guid(parent)) : PD_NONE;
		if (symbol != PD_NONE) {
			names[symbol] |= IS_SPLIT;
			any = true;
		}
	}
	return any;
}

/*
 * Step 5: turns the placement into a guess where the function is known but the offsets in it cannot
 * be trusted, because it was split or because the RISC-V linker shortened its code.
 */
static void mark_wrong_offsets(const struct pd_resolver *resolver, uint8_t *names)
{
	const struct pd_probes *probes = resolver->probes;
	const struct pd_symbols *symbols = resolver->symbols;
	const bool is_relaxed = !resolver->has_true_offsets;
	if (!find_split_functions(symbols, names) && !is_relaxed)
		return;
	for (size_t i = 0; i < probes->records.count; i++) {
		const struct pd_place *place = &probes->places[i];
		const struct pd_symbol *symbol = pd_symbol_number(symbols, place->symbol);
		if (!symbol || (pd_record_placement(probes, i) == PD_UNRESOLVED &&
				place->reason != PD_TOO_LARGE))
			continue;
		const bool is_split =
			names[pd_u64map_get(&symbols->by_guid, symbol->guid)] & IS_SPLIT;
		/* In an object, what lies past the end of a section has no address at all. */
		const struct pd_elf_section *code = &symbols->elf->sections.items[symbol->section];
		const bool has_address = !probes->elf->is_object ||
					 pd_record_min_size(&probes->records.items[i]) <=
						 code->address + code->size - symbol->address;
		if ((is_split || is_relaxed) && has_address)
			pd_place_on(resolver, i, symbol, is_split ? PD_SPLIT : PD_RELAXED);
	}
}

static bool has_relative_records(const struct pd_probes *probes)
{
	for (size_t i = 0; i < probes->records.count; i++) {
		if (probes->places[i].is_relative && probes->records.items[i].probes)
			return true;
	}
	return false;
}

static void pd_resolver_deinit(struct pd_resolver *resolver)
{
	pd_vec_free(&resolver->nameless);
}

struct pd_error *pd_place_records(struct pd_probes *probes, struct pd_place_evidence evidence,
				  uint32_t jobs)
{
	PD_SCOPED(pd_resolver) resolver = { .probes = probes,
					    .symbols = probes->symbols,
					    .code = evidence.code,
					    .dwarf = evidence.dwarf,
					    .producer = pd_producer_of(probes->elf) };
	resolver.has_true_offsets =
		probes->elf->header.e_machine != EM_RISCV || probes->elf->is_object ||
		pd_every_clang_has(&resolver.producer, PD_CLANG_REFUSES_RELAXATION);
	probes->places = pd_alloc_array(probes->records.count, sizeof(*probes->places));
	PD_FREE uint8_t *names = pd_alloc_array(probes->symbols->list.count, 1);
	if (!probes->places || !names)
		return pd_no_memory();

	pd_vec_each(section, &probes->sections)
		PD_TRY(pd_place_chains(&resolver, section));
	if (!has_relative_records(probes))
		return pd_dwarf_failure(evidence.dwarf->opened);
	const size_t tasks = (probes->records.count + RECORDS_PER_TASK - 1) / RECORDS_PER_TASK;
	PD_TRY(pd_parallel_for(jobs, tasks, place_by_name, &resolver));
	bool any_ambiguous = false;
	PD_TRY(find_ambiguous_names(probes, names, &any_ambiguous));
	find_lost_namesakes(&resolver, evidence.descriptors, names, &any_ambiguous);
	PD_TRY(find_other_functions(&resolver, names, &any_ambiguous));
	if (any_ambiguous)
		PD_TRY(place_ambiguous_names(&resolver, names));
	PD_TRY(pd_place_versioned(&resolver));
	mark_wrong_offsets(&resolver, names);
	return pd_dwarf_failure(evidence.dwarf->opened);
}
