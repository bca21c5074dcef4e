/*
 * A name with several symbols, or with more copies of its records than symbols: static functions
 * of one name, and weak functions that were overridden. Each kind of evidence is tried in turn,
 * the strongest first, and the first that leaves only one possibility decides.
 */
#include "place/resolver.h"

/* Every copy is compared with every symbol. */
#define MOST_COMPARED 16

/* The records of one compiled function: its own, and those of inlined code that lost its place. */
struct copy {
	const struct pd_keyed *records;
	size_t count;
	uint64_t need;
	const struct pd_symbol *symbol; /* the verdict */
};

struct dispute {
	const struct pd_resolver *resolver;
	PD_VEC(struct copy) copies;		  /* in section order */
	PD_VEC(const struct pd_symbol *) symbols; /* in table order */
	/* Scratch, for copies and symbols in other orders. */
	PD_VEC(struct pd_keyed) sorted_copies;
	PD_VEC(struct pd_keyed) sorted_symbols;
	struct pd_bodies bodies; /* of the whole file, once a dispute has needed them */
	bool has_bodies;
};

static void dispute_deinit(struct dispute *dispute)
{
	pd_vec_free(&dispute->copies);
	pd_vec_free(&dispute->symbols);
	pd_vec_free(&dispute->sorted_copies);
	pd_vec_free(&dispute->sorted_symbols);
	pd_vec_free(&dispute->bodies);
}

static const struct pd_record *record_of(const struct dispute *dispute,
					 const struct pd_keyed *entry)
{
	return &dispute->resolver->probes->records.items[entry->index];
}

static const struct pd_probe_section *section_of(const struct dispute *dispute,
						 const struct pd_keyed *entry)
{
	const struct pd_probes *probes = dispute->resolver->probes;
	return &probes->sections.items[probes->places[entry->index].section];
}

static struct pd_error *has_repeated_guid(struct dispute *dispute, const struct pd_keyed *records,
					  size_t count, bool *ret)
{
	struct pd_keyed *guids = dispute->sorted_copies.items;
	for (size_t i = 0; i < count; i++)
		guids[i] = (struct pd_keyed){ .key = record_of(dispute, &records[i])->guid };
	if (!pd_sort_by_key(guids, count, sizeof(*guids)))
		return pd_no_memory();
	for (size_t i = 1; i < count; i++)
		*ret |= guids[i].key == guids[i - 1].key;
	return NULL;
}

/* Clang writes one function's records together, by ascending GUID. */
static struct pd_error *gather(struct dispute *dispute, const struct pd_keyed *records,
			       size_t count)
{
	dispute->copies.count = dispute->symbols.count = 0;
	pd_symbols_each(symbol, dispute->resolver->symbols, records[0].key) {
		if (!pd_vec_push(&dispute->symbols, symbol))
			return pd_no_memory();
	}
	if (!pd_vec_reserve(&dispute->copies, count) ||
	    !pd_vec_reserve(&dispute->sorted_copies, count) ||
	    !pd_vec_reserve(&dispute->sorted_symbols, dispute->symbols.count))
		return pd_no_memory();
	bool several = false;
	PD_TRY(has_repeated_guid(dispute, records, count, &several));
	for (size_t i = 0; i < count; i++) {
		const struct pd_record *record = record_of(dispute, &records[i]);
		if (!i || (several && (records[i].index != records[i - 1].index + 1 ||
				       record->guid <= record[-1].guid)))
			dispute->copies.items[dispute->copies.count++] =
				(struct copy){ .records = &records[i] };
		struct copy *copy = pd_vec_last(&dispute->copies);
		copy->count++;
		copy->need = PD_MAX(copy->need, pd_record_need(record));
	}
	return NULL;
}

static bool fits(const struct copy *copy, const struct pd_symbol *symbol)
{
	return copy->need <= symbol->size;
}

/* Takes back a verdict that did not hold. Returns false. */
static bool retract(struct dispute *dispute)
{
	pd_vec_each(copy, &dispute->copies)
		copy->symbol = NULL;
	return false;
}

enum symbol_order {
	TABLE_ORDER,
	ADDRESS_ORDER,
	SIZE_ORDER,
	SECTION_ORDER,
	UNIT_ORDER
};

static bool sort_symbols(struct dispute *dispute, enum symbol_order order)
{
	for (size_t i = 0; i < dispute->symbols.count; i++) {
		const struct pd_symbol *symbol = dispute->symbols.items[i];
		const uint64_t keys[] = { i, symbol->address, symbol->size, symbol->section,
					  order == UNIT_ORDER
						  ? pd_unit_of(dispute->resolver, symbol)
						  : 0 };
		dispute->sorted_symbols.items[i] = (struct pd_keyed){ keys[order], (uint32_t)i };
	}
	return pd_sort_by_key(dispute->sorted_symbols.items, dispute->symbols.count,
			      sizeof(struct pd_keyed));
}

static const struct pd_symbol *sorted_symbol(const struct dispute *dispute, size_t rank)
{
	return dispute->symbols.items[dispute->sorted_symbols.items[rank].index];
}

/* In an object, sh_link names the code. `ld -r` can leave it wrong, so it must agree throughout. */
static bool by_section_link(struct dispute *dispute)
{
	if (!dispute->resolver->probes->elf->is_object || !sort_symbols(dispute, SECTION_ORDER))
		return false;
	struct pd_keyed *sorted = dispute->sorted_symbols.items;
	const size_t count = dispute->symbols.count;
	pd_vec_each(copy, &dispute->copies) {
		const uint32_t link = section_of(dispute, copy->records)->header->link;
		const size_t rank = pd_count_below(sorted, count, sizeof(*sorted), link);
		if (pd_count_up_to(sorted, count, sizeof(*sorted), link) != rank + 1 ||
		    sorted[rank].index == PD_NONE || !fits(copy, sorted_symbol(dispute, rank)))
			return retract(dispute);
		copy->symbol = sorted_symbol(dispute, rank);
		sorted[rank].index = PD_NONE;
	}
	return true;
}

static bool same_bytes(const struct dispute *dispute, const struct copy *a, const struct copy *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++) {
		const struct pd_record *ours = record_of(dispute, &a->records[i]);
		const struct pd_record *theirs = record_of(dispute, &b->records[i]);
		if (ours->size != theirs->size ||
		    memcmp(section_of(dispute, &a->records[i])->bytes.data + ours->offset,
			   section_of(dispute, &b->records[i])->bytes.data + theirs->offset,
			   ours->size) != 0)
			return false;
	}
	return a->count == b->count;
}

/* No choice matters if the copies are all the same, or if the symbols were folded into one. */
static bool by_indifference(struct dispute *dispute)
{
	const size_t copies = dispute->copies.count;
	const size_t symbols = dispute->symbols.count;
	bool same_copies = copies >= symbols;
	for (size_t i = 1; same_copies && i < copies; i++)
		same_copies =
			same_bytes(dispute, &dispute->copies.items[0], &dispute->copies.items[i]);
	bool same_symbols = copies <= symbols;
	for (size_t i = 1; same_symbols && i < symbols; i++)
		same_symbols =
			dispute->symbols.items[i]->address == dispute->symbols.items[0]->address;
	if (!same_copies && !same_symbols)
		return false;
	for (size_t i = 0; i < PD_MIN(copies, symbols); i++) {
		if (!fits(&dispute->copies.items[i], dispute->symbols.items[i]))
			return retract(dispute);
		dispute->copies.items[i].symbol = dispute->symbols.items[i];
	}
	return true;
}

/*
 * With both sorted by size, pair them from the largest down if symbols are to spare, else from
 * the smallest up. That is the only way if no paired copy also fits the next smaller symbol, nor
 * a spare copy the largest.
 */
static bool by_size(struct dispute *dispute)
{
	const size_t copies = dispute->copies.count;
	const size_t symbols = dispute->symbols.count;
	struct pd_keyed *sorted = dispute->sorted_copies.items;
	for (size_t i = 0; i < copies; i++)
		sorted[i] = (struct pd_keyed){ dispute->copies.items[i].need, (uint32_t)i };
	if (!pd_sort_by_key(sorted, copies, sizeof(*sorted)) || !sort_symbols(dispute, SIZE_ORDER))
		return false;
	const size_t spare = symbols > copies ? symbols - copies : 0;
	for (size_t i = 0, rank = spare; i < copies && rank <= symbols; i++, rank++) {
		struct copy *copy = &dispute->copies.items[sorted[i].index];
		if (rank && fits(copy, sorted_symbol(dispute, rank - 1)))
			return retract(dispute);
		if (rank == symbols)
			break;
		copy->symbol = sorted_symbol(dispute, rank);
		if (!fits(copy, copy->symbol))
			return retract(dispute);
	}
	return true;
}

/* Pairs as early as possible, from the front or from the back. False if the two disagree. */
static bool pair_in_order(struct dispute *dispute, bool from_back)
{
	const size_t copies = dispute->copies.count;
	const size_t symbols = dispute->symbols.count;
	size_t paired = 0;
	for (size_t i = 0, j = 0; i < copies && j < symbols;) {
		struct copy *copy = &dispute->copies.items[from_back ? copies - 1 - i : i];
		const struct pd_symbol *symbol =
			sorted_symbol(dispute, from_back ? symbols - 1 - j : j);
		const bool is_pair = fits(copy, symbol);
		if (is_pair && from_back && copy->symbol != symbol)
			return false;
		if (is_pair)
			copy->symbol = symbol;
		paired += is_pair;
		i += is_pair || copies > symbols;
		j += is_pair || copies <= symbols;
	}
	return paired == PD_MIN(copies, symbols);
}

static bool by_order(struct dispute *dispute, enum symbol_order order)
{
	return (sort_symbols(dispute, order) && pair_in_order(dispute, false) &&
		pair_in_order(dispute, true)) ||
	       retract(dispute);
}

/* Whether the linker sorted at least some records by the address of their code. */
static bool is_link_ordered(const struct dispute *dispute)
{
	const struct pd_elf_section *header =
		section_of(dispute, dispute->copies.items[0].records)->header;
	return !dispute->resolver->probes->elf->is_object && (header->flags & SHF_LINK_ORDER) &&
	       header->link;
}

/* Of several weak functions, the first in the link wins. */
static bool by_first_weak(struct dispute *dispute)
{
	struct copy *first = &dispute->copies.items[0];
	const struct pd_symbol *symbol = dispute->symbols.items[0];
	if (dispute->symbols.count != 1 || symbol->binding != STB_WEAK || !fits(first, symbol))
		return false;
	first->symbol = symbol;
	return true;
}

static bool by_trusted_order(struct dispute *dispute)
{
	const struct pd_producer *producer = &dispute->resolver->producer;
	if (is_link_ordered(dispute))
		return !pd_some_clang_lacks(producer, PD_CLANG_LINK_ORDER) &&
		       by_order(dispute, ADDRESS_ORDER);

	/* Otherwise the records are in link order. */
	if (by_first_weak(dispute))
		return true;
	/* Only symbols that were local from the start stay with their file. */
	pd_vec_each(symbol, &dispute->symbols) {
		if ((*symbol)->binding != STB_LOCAL || (*symbol)->visibility != STV_DEFAULT)
			return false;
	}
	return producer->has_symbols_in_link_order && by_order(dispute, TABLE_ORDER);
}

/* DWARF's units are in link order, whatever the linker did to the symbols. */
static bool by_unit_order(struct dispute *dispute)
{
	const size_t count = dispute->symbols.count;
	if (is_link_ordered(dispute) || count != dispute->copies.count ||
	    !sort_symbols(dispute, UNIT_ORDER))
		return false;
	const struct pd_keyed *units = dispute->sorted_symbols.items;
	for (size_t i = 0; i < count; i++) {
		if (units[i].key == PD_NONE || (i && units[i].key == units[i - 1].key))
			return false;
	}
	return by_order(dispute, UNIT_ORDER);
}

static struct pd_agreement calls_at(const struct dispute *dispute, const struct copy *copy,
				    uint64_t address)
{
	struct pd_agreement agreement = { 0 };
	for (size_t i = 0; i < copy->count; i++)
		pd_compare_calls(dispute->resolver, copy->records[i].index, address, &agreement);
	return agreement;
}

/* A copy belongs where the line table has all its calls, if that is true of one pairing only. */
static bool by_calls(struct dispute *dispute)
{
	const size_t symbols = dispute->symbols.count;
	bool is_taken[MOST_COMPARED] = { false };
	size_t paired = 0;
	if (symbols > MOST_COMPARED)
		return false;
	pd_vec_each(copy, &dispute->copies) {
		for (size_t i = 0; i < symbols; i++) {
			const struct pd_symbol *symbol = dispute->symbols.items[i];
			const struct pd_agreement calls =
				fits(copy, symbol) ? calls_at(dispute, copy, symbol->address)
						   : (struct pd_agreement){ 0 };
			if (!calls.agreeing || calls.others)
				continue;
			if (copy->symbol || is_taken[i])
				return retract(dispute);
			copy->symbol = symbol;
			is_taken[i] = true;
			paired++;
		}
	}
	return paired == PD_MIN(symbols, dispute->copies.count) || retract(dispute);
}

/* If DWARF has a body for each copy, they are in the same order, and symbols are on some. */
static bool by_bodies(struct dispute *dispute)
{
	if (!dispute->has_bodies)
		pd_error_destroy(pd_bodies_find(dispute->resolver->dwarf, &dispute->bodies));
	dispute->has_bodies = true;
	const uint64_t key = dispute->copies.items[0].records->key;
	const size_t first = pd_vec_count_below(&dispute->bodies, key);
	const size_t count = dispute->copies.count;
	const bool by_address = is_link_ordered(dispute);
	if (pd_vec_count_up_to(&dispute->bodies, key) - first != count ||
	    (by_address && !pd_every_clang_has(&dispute->resolver->producer, PD_CLANG_LINK_ORDER)))
		return false;
	struct pd_keyed *order = dispute->sorted_copies.items;
	const struct pd_body *bodies = &dispute->bodies.items[first];
	for (uint32_t i = 0; i < count; i++)
		order[i] = (struct pd_keyed){ by_address ? bodies[i].address : bodies[i].unit, i };
	if (!pd_sort_by_key(order, count, sizeof(*order)) || !sort_symbols(dispute, ADDRESS_ORDER))
		return false;
	size_t paired = 0;
	for (size_t i = 0; i < count; i++) {
		struct copy *copy = &dispute->copies.items[i];
		const uint64_t address = bodies[order[i].index].address;
		const size_t rank = pd_count_below(dispute->sorted_symbols.items,
						   dispute->symbols.count, sizeof(*order), address);
		if (rank == dispute->symbols.count ||
		    sorted_symbol(dispute, rank)->address != address)
			continue;
		copy->symbol = sorted_symbol(dispute, rank);
		if (!fits(copy, copy->symbol) || calls_at(dispute, copy, address).others)
			return retract(dispute);
		paired++;
	}
	return paired == dispute->symbols.count || retract(dispute);
}

/* One symbol that several copies fit: most likely the one that fills it best. */
static bool by_best_fit(struct dispute *dispute)
{
	struct copy *best = NULL;
	if (dispute->symbols.count != 1)
		return false;
	pd_vec_each(copy, &dispute->copies) {
		if (fits(copy, dispute->symbols.items[0]) && (!best || copy->need > best->need))
			best = copy;
	}
	if (best)
		best->symbol = dispute->symbols.items[0];
	return best;
}

/* Returns the doubt that attaches to the copies that were given a symbol. */
static enum pd_doubt decide(struct dispute *dispute)
{
	if (by_section_link(dispute) || by_indifference(dispute) || by_size(dispute) ||
	    by_trusted_order(dispute) || by_unit_order(dispute) || by_calls(dispute) ||
	    by_bodies(dispute))
		return PD_NO_DOUBT;
	if (by_order(dispute, ADDRESS_ORDER) || by_order(dispute, TABLE_ORDER) ||
	    by_first_weak(dispute))
		return PD_BY_ORDER;
	return by_best_fit(dispute) ? PD_BY_SIZE : PD_AMBIGUOUS;
}

static void record_verdict(const struct dispute *dispute, enum pd_doubt doubt)
{
	const struct pd_symbol *largest = dispute->symbols.items[0];
	pd_vec_each(symbol, &dispute->symbols)
		largest = (*symbol)->size > largest->size ? *symbol : largest;
	pd_vec_each(copy, &dispute->copies) {
		const enum pd_doubt if_homeless = doubt == PD_NO_DOUBT	 ? PD_OVERRIDDEN
						  : !fits(copy, largest) ? PD_TOO_LARGE
									 : PD_AMBIGUOUS;
		for (size_t i = 0; i < copy->count; i++)
			pd_place_on(dispute->resolver, copy->records[i].index,
				    copy->symbol ? copy->symbol : largest,
				    copy->symbol ? doubt : if_homeless);
	}
}

struct pd_error *pd_place_disputes(const struct pd_resolver *resolver,
				   const struct pd_keyed *disputed, size_t count)
{
	PD_SCOPED(dispute) dispute = { .resolver = resolver };
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && disputed[end].key == disputed[first].key;)
			end++;
		PD_TRY(gather(&dispute, disputed + first, end - first));
		record_verdict(&dispute, decide(&dispute));
	}
	return NULL;
}
