/*
 * Clang 13 to 15 and BOLT write an absolute address and then deltas that run on from record to
 * record. Clang 16 counts each record from its function. Both can meet in one link, where a
 * record that opens with a delta may be either. A run is an absolute record and the doubtful
 * ones after it; it changes over to the newer encoding at most once, where the symbols say so.
 */
#include "object/names/guid.h"
#include "probes/place/code_fit.h"
#include "probes/place/pairing.h"
#include "probes/place/resolver.h"

#define MAX_NAMESAKES 32
#define MAX_EXAMINED 64
/* Linkers resolve a reference to discarded code to 0, plus its offset in that code. */
#define NEAR_ZERO 64
/* After this many records that can only be relative, the chain has ended. */
#define MAX_DOUBTED_RELATIVE 3
/* So many relative records may happen to lie in their functions when read as a chain. */
#define MAX_CHANCE_FITS 4

enum reading {
	NEITHER = 0,
	AS_CHAIN = 1,
	AS_RELATIVE = 2,
	EITHER = 3
};

struct chains {
	const struct pd_resolver *resolver;
	const struct pd_section *bytes;
	bool has_old_clang, may_change_over, is_known_mixed;
	uint8_t *claimed; /* for each symbol: a chained record lies in it */
};

static const struct pd_record *record_at(const struct chains *chains, size_t index)
{
	return &chains->resolver->probes->records.items[index];
}

static bool holds(const struct pd_symbol *symbol, uint64_t low, uint64_t high)
{
	return low - symbol->address <= symbol->size && high - symbol->address <= symbol->size;
}

static uint64_t lowest_address(const struct chains *chains, size_t index)
{
	const uint64_t base = chains->resolver->probes->places[index].base;
	return pd_fit_address(chains->bytes, base + (uint64_t)record_at(chains, index)->low);
}

/* The record's own function, if read as a chain it lies within it. */
static const struct pd_symbol *home_of(const struct chains *chains, size_t index)
{
	const struct pd_symbols *symbols = chains->resolver->symbols;
	const struct pd_record *record = record_at(chains, index);
	const uint64_t low = lowest_address(chains, index);
	const uint64_t high = low + ((uint64_t)record->high - (uint64_t)record->low);
	uint32_t tried = 0;
	pd_symbols_each(symbol, symbols, record->key) {
		if (holds(symbol, low, high))
			return symbol;
		if (++tried == MAX_NAMESAKES) {
			symbol = pd_symbol_at(symbols, low);
			return symbol && symbol->guid == record->key && holds(symbol, low, high)
				       ? symbol
				       : NULL;
		}
	}
	return NULL;
}

static enum reading plausible_readings(const struct chains *chains, size_t index)
{
	const struct pd_symbols *symbols = chains->resolver->symbols;
	const struct pd_record *record = record_at(chains, index);
	const struct pd_symbol *home = home_of(chains, index);
	if (!record->probes)
		return NEITHER;
	if (record->low < 0 && !record->has_absolute)
		return AS_CHAIN;
	/* With a first delta of 0 the readings can coincide, and then either will do. */
	if (home && chains->resolver->probes->places[index].base == home->address)
		return AS_CHAIN;
	if (home)
		return pd_record_fits(record, home) ? EITHER : AS_CHAIN;
	uint32_t tried = 0;
	pd_symbols_each(symbol, symbols, record->key) {
		if (pd_record_fits(record, symbol) &&
		    !chains->claimed[symbol - symbols->list.items])
			return AS_RELATIVE;
		if (++tried == MAX_NAMESAKES)
			break;
	}
	return NEITHER;
}

/* The change-over that agrees with most records, or `end`. */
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
 * Clang writes a chain by ascending GUID, so a lower one is the next object's. That is not held
 * against symbols that show the chain going on, since some other tool may have written it.
 */
static size_t end_of_ascent(const struct chains *chains, size_t first, size_t end)
{
	size_t descent = first + 1;
	while (descent < end &&
	       record_at(chains, descent)->guid > record_at(chains, descent - 1)->guid)
		descent++;
	int32_t votes = 0;
	for (size_t i = descent; i < end && i < descent + MAX_EXAMINED; i++) {
		const enum reading reading = plausible_readings(chains, i);
		votes += (reading == AS_CHAIN) - (reading == AS_RELATIVE);
	}
	return votes > MAX_CHANCE_FITS ? end : descent;
}

/* An object has one record of each name, so a second is the next object's. */
static bool follows_namesake(const struct chains *chains, size_t first, size_t index)
{
	for (size_t i = index; i-- > first && i + MAX_EXAMINED >= index;) {
		if (record_at(chains, i)->key == record_at(chains, index)->key)
			return true;
	}
	return false;
}

/* A chain stays within one object, and so within one unit. NEITHER if DWARF cannot tell. */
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
	if (unit != pd_dwarf_unit_at(dwarf, address) && home_of(chains, index))
		*ret = AS_RELATIVE;
	else if (unit == pd_dwarf_unit_at(dwarf, address) && frames.count &&
		 pd_guid(frames.items[0].function->name) == record_at(chains, index)->key &&
		 !follows_namesake(chains, first, index))
		*ret = AS_CHAIN;
	return NULL;
}

/* Of a record that lies in its function either way: the readings that fall on its instructions. */
static struct pd_error *reading_by_code(const struct chains *chains, size_t index,
					enum reading *ret)
{
	const struct pd_probes *probes = chains->resolver->probes;
	const struct pd_symbol *home = home_of(chains, index);
	PD_SCOPED(pd_code_shape) shape = { 0 };
	PD_SCOPED(pd_probe_set) set = { 0 };
	PD_TRY(pd_code_shape_read(&shape, chains->resolver->code, NULL, home->address, home->size));
	PD_TRY(pd_probe_set_decode(&set, probes, index));
	pd_vec_each(probe, &set.probes)
		probe->address -= home->address;
	const bool is_chain =
		pd_code_mismatches(&shape, set.probes.items, set.probes.count) != PD_IMPOSSIBLE;
	pd_vec_each(probe, &set.probes)
		probe->address += home->address - probes->places[index].base;
	const bool is_relative =
		pd_code_mismatches(&shape, set.probes.items, set.probes.count) != PD_IMPOSSIBLE;
	*ret = is_chain == is_relative ? EITHER : is_chain ? AS_CHAIN : AS_RELATIVE;
	return NULL;
}

/* plausible_readings, with the slower evidence that is worth reading at the border. */
static struct pd_error *examine(const struct chains *chains, size_t first, size_t index,
				enum reading *ret)
{
	*ret = plausible_readings(chains, index);
	if (*ret == AS_CHAIN || !record_at(chains, index)->probes)
		return NULL;
	enum reading by_unit;
	PD_TRY(reading_by_unit(chains, first, index, &by_unit));
	if (by_unit != NEITHER)
		*ret = by_unit;
	return *ret == EITHER ? reading_by_code(chains, index, ret) : NULL;
}

/* A weak function that lost its symbol looks relative, so what follows it may still be chained. */
static struct pd_error *extend_chain(const struct chains *chains, size_t first, size_t end,
				     size_t *change_over)
{
	for (size_t i = *change_over, relative = 0;
	     i < end && relative < MAX_DOUBTED_RELATIVE && i < *change_over + MAX_EXAMINED; i++) {
		enum reading reading;
		PD_TRY(examine(chains, first, i, &reading));
		relative += reading == AS_RELATIVE;
		if (reading & AS_CHAIN && record_at(chains, i)->low)
			*change_over = i + 1;
	}
	return NULL;
}

/* Between the last record that must be chained and the change-over, either reading may be true. */
static struct pd_error *doubt_the_border(const struct chains *chains, size_t first,
					 size_t *change_over)
{
	struct pd_place *places = chains->resolver->probes->places;
	size_t border = *change_over;
	for (size_t examined = 0; border - 1 > first; border--) {
		enum reading reading = plausible_readings(chains, border - 1);
		if (examined++ < MAX_EXAMINED)
			PD_TRY(examine(chains, first, border - 1, &reading));
		if (reading == AS_CHAIN)
			break;
		if (reading == AS_RELATIVE && home_of(chains, border - 1))
			*change_over = border - 1;
	}
	for (size_t i = border; i < *change_over; i++) {
		if (!record_at(chains, i)->probes)
			continue;
		places[i].reason = PD_MIXED_ENCODING;
		if (!pd_symbol_named(chains->resolver->symbols, record_at(chains, i)->key))
			places[i] = (struct pd_place){ 0, places[i].section, PD_NONE, PD_NO_SYMBOL,
						       false };
	}
	return NULL;
}

static bool is_discarded(const struct chains *chains, size_t first, size_t end)
{
	const struct pd_elf *elf = chains->resolver->probes->elf;
	uint64_t lowest = UINT64_MAX;
	for (size_t i = first; i < end; i++) {
		if (record_at(chains, i)->probes)
			lowest = PD_MIN(lowest, lowest_address(chains, i));
	}
	if (elf->is_object || !elf->by_address.count || lowest >= elf->by_address.items[0].key)
		return false;
	for (size_t i = first; i < end; i++) {
		if (lowest < NEAR_ZERO || chains->has_old_clang
			    ? home_of(chains, i)
			    : pd_symbol_named(chains->resolver->symbols, record_at(chains, i)->key))
			return false;
	}
	return true;
}

static struct pd_error *settle_run(const struct chains *chains, size_t first, size_t end,
				   bool sentinel_follows)
{
	struct pd_place *places = chains->resolver->probes->places;
	if (chains->may_change_over) {
		const size_t limit =
			chains->has_old_clang ? end_of_ascent(chains, first, end) : end;
		size_t change_over = find_change_over(chains, first, limit);
		if (change_over < end || sentinel_follows || chains->is_known_mixed) {
			PD_TRY(extend_chain(chains, first, limit, &change_over));
			PD_TRY(doubt_the_border(chains, first, &change_over));
		}
		for (size_t i = change_over; i < end; i++)
			places[i] = (struct pd_place){ 0, places[i].section, PD_NONE, 0, true };
		end = change_over;
	}
	if (places[first].is_relative || !is_discarded(chains, first, end))
		return NULL;
	for (size_t i = first; i < end; i++) {
		places[i].reason = record_at(chains, i)->probes ? PD_DISCARDED : PD_NO_REASON;
		places[i].base = 0;
	}
	return NULL;
}

/* Reads every doubtful record as chained. Returns how many there are. */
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
		.bytes = &section->bytes,
		.has_old_clang = has_old_clang,
		.may_change_over = chained && !producer->is_bolt &&
				   (has_relative || has_new_clang || !producer->clangs),
		.is_known_mixed = has_relative || (has_new_clang && has_old_clang),
	};
	PD_FREE uint8_t *claimed = NULL;
	if (chains.may_change_over) {
		chains.claimed = claimed = pd_alloc_array(resolver->symbols->list.count, 1);
		if (!claimed)
			return pd_no_memory();
		for (size_t i = section->first_record; i < section->end_record; i++) {
			const struct pd_symbol *home =
				places[i].is_relative ? NULL : home_of(&chains, i);
			if (home)
				claimed[home - resolver->symbols->list.items] = true;
		}
	}

	for (size_t first = section->first_record, end; first < section->end_record; first = end) {
		end = first + 1;
		if (!record_at(&chains, first)->has_absolute)
			continue;
		while (end < section->end_record && !places[end].is_relative &&
		       !starts_run(record_at(&chains, end)))
			end++;
		PD_TRY(settle_run(&chains, first, end,
				  end < section->end_record && places[end].is_relative));
	}
	return NULL;
}
