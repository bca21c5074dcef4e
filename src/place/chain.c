/*
 * Clang 13 to 15 and BOLT write an absolute address and then deltas that run on from record to
 * record. Clang 16 counts each record from its function. Both can meet in one link, where a
 * record that opens with a delta may be either. A run is an absolute record and the doubtful
 * ones after it; it changes over to the newer encoding at most once, where the symbols say so.
 */
#include "place/resolver.h"

#define MOST_NAMESAKES 32
/* Linkers resolve a reference to discarded code to 0, plus its offset in that code. */
#define NEAR_ZERO 64

enum reading {
	NEITHER = 0,
	AS_CHAIN = 1,
	AS_RELATIVE = 2,
	EITHER = 3
};

struct chains {
	const struct pd_resolver *resolver;
	const struct pd_section *bytes;
	bool may_change_over, is_known_mixed;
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
		if (++tried == MOST_NAMESAKES) {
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
	if (home && lowest_address(chains, index) == home->address)
		return AS_CHAIN;
	if (home)
		return pd_record_need(record) <= home->size ? EITHER : AS_CHAIN;
	uint32_t tried = 0;
	pd_symbols_each(symbol, symbols, record->key) {
		if (pd_record_need(record) <= symbol->size &&
		    !chains->claimed[symbol - symbols->list.items])
			return AS_RELATIVE;
		if (++tried == MOST_NAMESAKES)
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

/* Between the last record that must be chained and the change-over, either reading may be true. */
static void doubt_the_border(const struct chains *chains, size_t first, size_t end)
{
	for (size_t i = end - 1; i > first && plausible_readings(chains, i) != AS_CHAIN; i--) {
		struct pd_place *place = &chains->resolver->probes->places[i];
		if (!record_at(chains, i)->probes)
			continue;
		place->doubt = PD_MIXED_ENCODING;
		if (!pd_symbol_named(chains->resolver->symbols, record_at(chains, i)->key))
			*place = (struct pd_place){ 0, place->section, PD_NONE, PD_NO_SYMBOL,
						    false };
	}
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
		if (lowest < NEAR_ZERO
			    ? home_of(chains, i)
			    : pd_symbol_named(chains->resolver->symbols, record_at(chains, i)->key))
			return false;
	}
	return true;
}

static void settle_run(const struct chains *chains, size_t first, size_t end, bool sentinel_follows)
{
	struct pd_place *places = chains->resolver->probes->places;
	if (chains->may_change_over) {
		const size_t change_over = find_change_over(chains, first, end);
		for (size_t i = change_over; i < end; i++)
			places[i] = (struct pd_place){ 0, places[i].section, PD_NONE, 0, true };
		if (change_over < end || sentinel_follows || chains->is_known_mixed)
			doubt_the_border(chains, first, change_over);
		end = change_over;
	}
	if (places[first].is_relative || !is_discarded(chains, first, end))
		return;
	for (size_t i = first; i < end; i++) {
		places[i].doubt = record_at(chains, i)->probes ? PD_DISCARDED : PD_NO_DOUBT;
		places[i].base = 0;
	}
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
						       PD_NO_DOUBT, is_relative };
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
	struct chains chains = {
		.resolver = resolver,
		.bytes = &section->bytes,
		.may_change_over = chained && !producer->is_bolt &&
				   (has_relative || has_new_clang || !producer->clangs),
		.is_known_mixed =
			has_relative ||
			(has_new_clang && pd_some_clang_lacks(producer, PD_CLANG_RELATIVE_RECORDS)),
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
		settle_run(&chains, first, end,
			   end < section->end_record && places[end].is_relative);
	}
	return NULL;
}
