/*
 * Step 1 of placement: the records that depend on an absolute address.
 *
 * Clang 13 to 15 and BOLT write one absolute address, and from then on deltas that continue from
 * record to record. That is a chain. Clang 16 and later count each record from its own function.
 * When objects of both kinds are linked together, nothing marks where a chain ends:
 *
 *   f: 0x1000, +8     absolute, so a chain starts
 *   g: +24, +4        chained, its probes are at 0x1020 and 0x1024
 *   h: +4, +6         at 0x1028 and 0x102e, or at h+4 and h+10?
 *
 * A run is an absolute record with the records after it that open with a delta. It changes over
 * from chained to relative at most once. Each record votes for the reading that puts its probes
 * inside its own function, and the change-over goes where most votes agree. The records near that
 * border are then examined with DWARF and the code. Those that still read both ways stay chained,
 * as a guess. If .comment shows that only one encoding is present, all of this is skipped.
 */
#include <assert.h>

#include "object/names/guid.h"
#include "probes/place/code_fit.h"
#include "probes/place/pairing.h"
#include "probes/place/place.h"
#include "probes/place/resolver.h"

/* Linkers resolve a reference to discarded code to 0, plus its offset in that code. */
#define NEAR_ZERO 64
/* After this many records that can only be relative, the chain has ended. */
#define RELATIVE_TO_END_CHAIN 3
/* Up to this many relative records may lie in their functions by chance when read as chained. */
#define CHANCE_FITS 4

/* The ways in which a record can be read. It is a set of bits. */
enum reading {
	NEITHER = 0,
	AS_CHAIN = 1,
	AS_RELATIVE = 2,
	EITHER = 3
};

/* The state of this step for one probe section. */
struct chains {
	const struct pd_resolver *resolver;
	const struct pd_symbols *symbols;
	const struct pd_record *records;
	struct pd_place *places;
	const struct pd_section *bytes;
	bool has_old_clang;	     /* .comment names a clang that writes chains */
	bool may_change_over;	     /* the section may hold both encodings */
	bool is_known_mixed;	     /* it certainly does */
	uint8_t *has_chained_record; /* for each symbol: a chained record lies in it */
};

/* Whether both addresses are in the function or just past its end. */
static bool holds(const struct pd_symbol *symbol, uint64_t low, uint64_t high)
{
	return low - symbol->address <= symbol->size && high - symbol->address <= symbol->size;
}

/* The address of the record's lowest probe, from its present base. */
static uint64_t lowest_address(const struct chains *chains, size_t index)
{
	const uint64_t base = chains->places[index].base;
	return pd_fit_address(chains->bytes, base + (uint64_t)chains->records[index].low);
}

/* The function of the record's name that holds all its probes if it is chained, or NULL. */
static const struct pd_symbol *function_if_chained(const struct chains *chains, size_t index)
{
	const struct pd_symbols *symbols = chains->symbols;
	const struct pd_record *record = &chains->records[index];
	const uint64_t low = lowest_address(chains, index);
	const uint64_t high = low + ((uint64_t)record->high - (uint64_t)record->low);
	uint32_t tried = 0;
	pd_symbols_each(symbol, symbols, record->key) {
		if (holds(symbol, low, high))
			return symbol;
		if (++tried == PD_MAX_CHAIN_SYMBOLS) {
			symbol = pd_symbol_at(symbols, low);
			return symbol && symbol->guid == record->key && holds(symbol, low, high)
				       ? symbol
				       : NULL;
		}
	}
	return NULL;
}

/* The readings that the symbols allow: those that put the record in a function of its name. */
static enum reading plausible_readings(const struct chains *chains, size_t index)
{
	const struct pd_symbols *symbols = chains->symbols;
	const struct pd_record *record = &chains->records[index];
	const struct pd_symbol *function = function_if_chained(chains, index);
	if (!record->probes)
		return NEITHER;
	if (record->low < 0 && !record->has_absolute)
		return AS_CHAIN;
	/* With a first delta of 0 the readings can coincide, and then either will do. */
	if (function && chains->places[index].base == function->address)
		return AS_CHAIN;
	if (function)
		return pd_record_fits(record, function) ? EITHER : AS_CHAIN;
	uint32_t tried = 0;
	pd_symbols_each(symbol, symbols, record->key) {
		if (pd_record_fits(record, symbol) &&
		    !chains->has_chained_record[symbol - symbols->list.items])
			return AS_RELATIVE;
		if (++tried == PD_MAX_CHAIN_SYMBOLS)
			break;
	}
	return NEITHER;
}

/* The first relative record of the run, by the vote of its records, or `end` if there is none. */
static size_t find_change_over(const struct chains *chains, size_t first, size_t end)
{
	size_t best = end;
	int64_t best_votes = 0;
	int64_t votes = 0;
	/* Stops once the records that are left cannot make up the deficit. */
	for (size_t i = end - 1; i > first && votes + (int64_t)(i - first) > best_votes; i--) {
		const enum reading reading = plausible_readings(chains, i);
		votes += (reading == AS_RELATIVE) - (reading == AS_CHAIN);
		if (votes > best_votes) {
			best_votes = votes;
			best = i;
		}
	}
	return best;
}

/*
 * How far the chain can reach. Clang writes an object's records by ascending GUID, so a lower GUID
 * starts the next object. If the symbols show that the chain goes on all the same, some other tool
 * wrote it, and it can reach `end`.
 */
static size_t end_of_ascent(const struct chains *chains, size_t first, size_t end)
{
	size_t descent = first + 1;
	while (descent < end && chains->records[descent].guid > chains->records[descent - 1].guid)
		descent++;
	int32_t votes = 0;
	for (size_t i = descent; i < end && i < descent + PD_MAX_BORDER_RECORDS; i++) {
		const enum reading reading = plausible_readings(chains, i);
		votes += (reading == AS_CHAIN) - (reading == AS_RELATIVE);
	}
	return votes > CHANCE_FITS ? end : descent;
}

/* Whether the run has a recent record with the same key. One object never has two. */
static bool follows_namesake(const struct chains *chains, size_t first, size_t index)
{
	for (size_t i = index; i-- > first && i + PD_MAX_BORDER_RECORDS >= index;) {
		if (chains->records[i].key == chains->records[index].key)
			return true;
	}
	return false;
}

/*
 * A chain stays within one object, so a chained record lies in the same DWARF unit as the first
 * record of its run. Gives NEITHER if DWARF cannot tell.
 */
static struct pd_error *reading_by_unit(const struct chains *chains, size_t first, size_t index,
					enum reading *ret)
{
	struct pd_dwarf *dwarf;
	PD_TRY(pd_lazy_dwarf_get(chains->resolver->dwarf, &dwarf));
	const uint64_t address = lowest_address(chains, index);
	const uint32_t unit = pd_dwarf_unit_at(dwarf, lowest_address(chains, first));
	const struct pd_frames frames = pd_dwarf_frames(dwarf, address);
	*ret = NEITHER;
	if (unit == PD_NONE)
		return NULL;
	if (unit != pd_dwarf_unit_at(dwarf, address) && function_if_chained(chains, index))
		*ret = AS_RELATIVE;
	else if (unit == pd_dwarf_unit_at(dwarf, address) && frames.count &&
		 pd_guid(frames.items[0].function->name) == chains->records[index].key &&
		 !follows_namesake(chains, first, index))
		*ret = AS_CHAIN;
	return NULL;
}

/* For a record that fits its function either way, the readings that agree with the instructions. */
static struct pd_error *reading_by_code(const struct chains *chains, size_t index,
					enum reading *ret)
{
	const struct pd_probes *probes = chains->resolver->probes;
	const struct pd_symbol *function = function_if_chained(chains, index);
	assert(function);
	PD_SCOPED(pd_code_shape) shape = { 0 };
	PD_SCOPED(pd_probe_set) set = { 0 };
	PD_TRY(pd_code_shape_read(&shape, chains->resolver->code, NULL, function->address,
				  function->size));
	PD_TRY(pd_probe_set_decode(&set, probes, index));
	pd_vec_each(probe, &set.probes)
		probe->address -= function->address;
	const bool is_chain =
		pd_code_mismatches(&shape, set.probes.items, set.probes.count) != PD_IMPOSSIBLE;
	pd_vec_each(probe, &set.probes)
		probe->address += function->address - probes->places[index].base;
	const bool is_relative =
		pd_code_mismatches(&shape, set.probes.items, set.probes.count) != PD_IMPOSSIBLE;
	*ret = is_chain == is_relative ? EITHER : is_chain ? AS_CHAIN : AS_RELATIVE;
	return NULL;
}

/*
 * Like plausible_readings, but it also reads DWARF and the code. That is slow, so it is only for
 * records near the border.
 */
static struct pd_error *examine(const struct chains *chains, size_t first, size_t index,
				enum reading *ret)
{
	*ret = plausible_readings(chains, index);
	if (*ret == AS_CHAIN || !chains->records[index].probes)
		return NULL;
	enum reading by_unit;
	PD_TRY(reading_by_unit(chains, first, index, &by_unit));
	if (by_unit != NEITHER)
		*ret = by_unit;
	return *ret == EITHER ? reading_by_code(chains, index, ret) : NULL;
}

/*
 * Moves the change-over past later records that can be chained. The vote can put it too early,
 * because the record of an overridden weak function lies outside its symbol and so looks relative.
 */
static struct pd_error *extend_chain(const struct chains *chains, size_t first, size_t end,
				     size_t *change_over)
{
	for (size_t i = *change_over, relative = 0; i < end && relative < RELATIVE_TO_END_CHAIN &&
						    i < *change_over + PD_MAX_BORDER_RECORDS;
	     i++) {
		enum reading reading;
		PD_TRY(examine(chains, first, i, &reading));
		relative += reading == AS_RELATIVE;
		if (reading & AS_CHAIN && chains->records[i].low)
			*change_over = i + 1;
	}
	return NULL;
}

/*
 * Walks back from the change-over to the last record that is certainly chained, and moves the
 * change-over back to any that is certainly relative. The records in between become guesses, or
 * unresolved if they have no symbol.
 */
static struct pd_error *mark_border_as_guessed(const struct chains *chains, size_t first,
					       size_t *change_over)
{
	struct pd_place *places = chains->places;
	size_t border = *change_over;
	for (size_t examined = 0; border - 1 > first; border--) {
		enum reading reading = plausible_readings(chains, border - 1);
		if (examined++ < PD_MAX_BORDER_RECORDS)
			PD_TRY(examine(chains, first, border - 1, &reading));
		if (reading == AS_CHAIN)
			break;
		if (reading == AS_RELATIVE && function_if_chained(chains, border - 1))
			*change_over = border - 1;
	}
	for (size_t i = border; i < *change_over; i++) {
		if (!chains->records[i].probes)
			continue;
		places[i].reason = PD_MIXED_ENCODING;
		if (!pd_symbol_named(chains->symbols, chains->records[i].key))
			places[i] = (struct pd_place){ 0, places[i].section, PD_NONE, PD_NO_SYMBOL,
						       false };
	}
	return NULL;
}

/*
 * Whether the run is of code that the linker removed: its addresses lie below every section, and no
 * symbol stands for any of its records.
 */
static bool is_discarded(const struct chains *chains, size_t first, size_t end)
{
	const struct pd_elf *elf = chains->resolver->probes->elf;
	uint64_t lowest = UINT64_MAX;
	for (size_t i = first; i < end; i++) {
		if (chains->records[i].probes)
			lowest = PD_MIN(lowest, lowest_address(chains, i));
	}
	if (elf->is_object || !elf->by_address.count || lowest >= elf->by_address.items[0].key)
		return false;
	for (size_t i = first; i < end; i++) {
		if (lowest < NEAR_ZERO || chains->has_old_clang
			    ? function_if_chained(chains, i)
			    : pd_symbol_named(chains->symbols, chains->records[i].key))
			return false;
	}
	return true;
}

/*
 * Finds the run's change-over, makes the records from there on relative, and checks whether the
 * rest were discarded. `sentinel_follows` says that the record after the run is relative.
 */
static struct pd_error *place_run(const struct chains *chains, size_t first, size_t end,
				  bool sentinel_follows)
{
	struct pd_place *places = chains->places;
	if (chains->may_change_over) {
		const size_t limit =
			chains->has_old_clang ? end_of_ascent(chains, first, end) : end;
		size_t change_over = find_change_over(chains, first, limit);
		if (change_over < end || sentinel_follows || chains->is_known_mixed) {
			PD_TRY(extend_chain(chains, first, limit, &change_over));
			PD_TRY(mark_border_as_guessed(chains, first, &change_over));
		}
		for (size_t i = change_over; i < end; i++)
			places[i] = (struct pd_place){ 0, places[i].section, PD_NONE, 0, true };
		end = change_over;
	}
	if (places[first].is_relative || !is_discarded(chains, first, end))
		return NULL;
	for (size_t i = first; i < end; i++) {
		places[i].reason = chains->records[i].probes ? PD_DISCARDED : PD_NO_REASON;
		places[i].base = 0;
	}
	return NULL;
}

/*
 * Sets every record's place as if each chain went on for as long as it can. Returns how many
 * records continue a chain.
 */
static size_t follow_chains(struct pd_probes *probes, const struct pd_probe_section *section,
			    bool *ret_has_relative)
{
	const uint32_t number = (uint32_t)(section - probes->sections.items);
	size_t chained = 0;
	bool is_open = false;
	uint64_t last = 0;
	for (size_t i = section->first_record; i < section->end_record; i++) {
		const struct pd_record *record = &probes->records.items[i];
		const bool continues = is_open && record->anchor == PD_ANCHOR_IMPLIED;
		const bool is_relative = !continues && record->anchor != PD_ANCHOR_ABSOLUTE;
		probes->places[i] = (struct pd_place){ continues ? last : 0, number, PD_NONE,
						       PD_NO_REASON, is_relative };
		last = (record->has_absolute ? 0 : last) + record->last;
		is_open = continues || record->has_absolute;
		chained += continues;
		*ret_has_relative |= is_relative && record->probes;
	}
	return chained;
}

static bool starts_run(const struct pd_record *record)
{
	return record->has_absolute && record->anchor != PD_ANCHOR_IMPLIED;
}

struct pd_error *pd_place_chains(const struct pd_resolver *resolver,
				 const struct pd_probe_section *section)
{
	const struct pd_producer *producer = &resolver->producer;
	const struct pd_place *places = resolver->probes->places;
	bool has_relative = false;
	const size_t chained = follow_chains(resolver->probes, section, &has_relative);
	const bool has_new_clang = pd_some_clang_has(producer, PD_CLANG_RELATIVE_RECORDS);
	const bool has_old_clang = pd_some_clang_lacks(producer, PD_CLANG_RELATIVE_RECORDS);
	struct chains chains = {
		.resolver = resolver,
		.symbols = resolver->symbols,
		.records = resolver->probes->records.items,
		.places = resolver->probes->places,
		.bytes = &section->bytes,
		.has_old_clang = has_old_clang,
		.may_change_over = chained && !producer->is_bolt &&
				   (has_relative || has_new_clang || !producer->clangs),
		.is_known_mixed = has_relative || (has_new_clang && has_old_clang),
	};
	PD_FREE uint8_t *has_chained_record = NULL;
	if (chains.may_change_over) {
		chains.has_chained_record = has_chained_record =
			pd_alloc_array(resolver->symbols->list.count, 1);
		if (!has_chained_record)
			return pd_no_memory();
		for (size_t i = section->first_record; i < section->end_record; i++) {
			const struct pd_symbol *function =
				places[i].is_relative ? NULL : function_if_chained(&chains, i);
			if (function)
				has_chained_record[function - resolver->symbols->list.items] = true;
		}
	}

	for (size_t first = section->first_record, end; first < section->end_record; first = end) {
		end = first + 1;
		if (!chains.records[first].has_absolute)
			continue;
		while (end < section->end_record && !places[end].is_relative &&
		       !starts_run(&chains.records[end]))
			end++;
		PD_TRY(place_run(&chains, first, end,
				 end < section->end_record && places[end].is_relative));
	}
	return NULL;
}

bool pd_probes_are_bolts(const struct pd_probes *probes)
{
	if (probes->totals.relative || !pd_producer_of(probes->elf).is_bolt)
		return false;
	pd_vec_each(record, &probes->records) {
		if (record->probes && record->anchor == PD_ANCHOR_IMPLIED)
			return true;
	}
	return false;
}
