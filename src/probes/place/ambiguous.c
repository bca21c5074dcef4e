/*
 * Step 3 of placement: the names that do not have exactly one record and one function.
 *
 * A relative record names its function only by the hash of its name. That is not enough where
 * a.c and b.c each have a `static void init(void)`, or where a weak function was overridden and
 * its record stayed. For each such name:
 *
 *   1. namesakes.c gathers the copies (records) and the candidates (functions).
 *   2. In an object file, each probe section's sh_link may settle the matter.
 *   3. Otherwise each kind of copy is tested against each candidate's size and instructions,
 *      and pairing.c solves the resulting table of mismatches.
 *   4. If that leaves anything uncertain, step 3 is repeated with DWARF, which is slow to open.
 *   5. Each copy is placed on its candidate, or gets the reason why it has none.
 *
 * For example, if one `init` has 16 bytes and the other 64, a copy with a probe at offset 40 can
 * only be of the second, which leaves the first for the other copy.
 */
#include <assert.h>

#include "probes/place/code_fit.h"
#include "probes/place/namesakes.h"
#include "probes/place/pairing.h"

struct matcher {
	const struct pd_resolver *resolver;
	const struct pd_probes *probes;
	uint64_t work_left; /* of PD_FREE_NAMESAKE_WORK, for the whole file */
	struct pd_code_shape shape;

	/* These are of the current name. */
	struct pd_namesakes name;
	PD_VEC(struct pd_pair) pairs; /* for each candidate, the kind of copy that it gets */
	bool may_lack_copy; /* the linker may have dropped the records of a live candidate */
};

static void matcher_deinit(struct matcher *matcher)
{
	pd_code_shape_deinit(&matcher->shape);
	pd_namesakes_deinit(&matcher->name);
	pd_vec_free(&matcher->pairs);
}

/* The number of a copy's first record. */
static uint32_t record_of(const struct matcher *matcher, size_t copy)
{
	return matcher->name.records.items[matcher->name.copies.items[copy].first_record];
}

static const struct pd_elf_section *section_of(const struct matcher *matcher, size_t copy)
{
	const struct pd_probes *probes = matcher->probes;
	return probes->sections.items[probes->places[record_of(matcher, copy)].section].header;
}

/* Takes `work` out of the file's budget. False if too little is left. */
static bool spend(struct matcher *matcher, uint64_t work)
{
	if (work > matcher->work_left)
		return false;
	matcher->work_left -= work;
	return true;
}

/* Whether DWARF says that GCC made the code, or a clang too old to write relative records. */
static bool cannot_have_copy(struct pd_dwarf *dwarf, uint64_t address)
{
	const uint32_t unit = dwarf ? pd_dwarf_unit_at(dwarf, address) : PD_NONE;
	if (unit == PD_NONE)
		return false;
	const struct pd_bytes producer = pd_dwarf_unit_producer(dwarf, unit);
	return pd_bytes_starts(producer, "GNU ") ||
	       (pd_clangs_named(producer) & ~pd_clangs_with(PD_CLANG_RELATIVE_RECORDS));
}

/* Fills the candidate's row of the table of mismatches, which has an entry for each kind. */
static struct pd_error *test_candidate(struct matcher *matcher,
				       const struct pd_candidate *candidate, struct pd_dwarf *dwarf,
				       uint8_t *row)
{
	const struct pd_namesakes *name = &matcher->name;
	const bool is_foreign = cannot_have_copy(dwarf, candidate->address);
	const bool reads_code = matcher->resolver->has_true_offsets &&
				spend(matcher, candidate->size) &&
				spend(matcher, name->set.probes.count);
	PD_TRY(pd_code_shape_read(&matcher->shape, matcher->resolver->code, dwarf,
				  candidate->address, reads_code ? candidate->size : 0));
	for (size_t kind = 0; kind < name->kinds.count; kind++) {
		const struct pd_slice probes = name->kinds.items[kind].probes;
		if (is_foreign || name->min_size.items[kind] > candidate->size)
			row[kind] = PD_IMPOSSIBLE;
		else if (reads_code && probes.first < probes.end)
			row[kind] = pd_code_mismatches(&matcher->shape,
						       &name->set.probes.items[probes.first],
						       probes.end - probes.first);
		else
			row[kind] = 0;
	}
	return NULL;
}

/*
 * Ranks the candidates in the order in which the linker read their objects. DWARF's units are in
 * that order, and with some linkers so are the symbols of static functions. False if neither tells.
 */
static bool rank_by_input(const struct matcher *matcher, struct pd_dwarf *dwarf, uint64_t *ranks)
{
	const struct pd_resolver *resolver = matcher->resolver;
	bool has_units = dwarf, has_symbols = resolver->producer.has_symbols_in_link_order;
	pd_vec_each(candidate, &matcher->name.candidates) {
		const struct pd_symbol *symbol = candidate->symbol;
		has_units = has_units && pd_dwarf_unit_at(dwarf, candidate->address) != PD_NONE;
		has_symbols &=
			symbol && symbol->binding == STB_LOCAL && symbol->visibility == STV_DEFAULT;
	}
	if (!has_units && !has_symbols)
		return false;
	pd_vec_each(candidate, &matcher->name.candidates)
		*ranks++ = has_symbols
				   ? (uint64_t)(candidate->symbol - resolver->symbols->list.items)
				   : pd_dwarf_unit_at(dwarf, candidate->address);
	return true;
}

/*
 * The order in which the last link left the records. A linker sorts sections with SHF_LINK_ORDER
 * by the address of their code, and keeps others in input order. The section's header is trusted
 * over .comment here, because .comment also names the linker of an earlier partial link.
 */
static enum pd_record_order promised_order(const struct matcher *matcher)
{
	const struct pd_resolver *resolver = matcher->resolver;
	const struct pd_elf_section *header = section_of(matcher, 0);
	const pd_clang_set clangs =
		resolver->producer.clangs & pd_clangs_with(PD_CLANG_RELATIVE_RECORDS);
	const pd_clang_set sorted = clangs & pd_clangs_with(PD_CLANG_LINK_ORDER);
	const bool is_sorted = (header->flags & SHF_LINK_ORDER) && header->link;
	if (resolver->probes->elf->is_object || (sorted && sorted != clangs) ||
	    (is_sorted && resolver->producer.ignores_link_order))
		return PD_NO_ORDER;
	return is_sorted ? PD_ADDRESS_ORDER : PD_INPUT_ORDER;
}

/* Builds the table of mismatches, with DWARF unless that is NULL, and solves it into `pairs`. */
static struct pd_error *pair_by_code(struct matcher *matcher, struct pd_dwarf *dwarf)
{
	const struct pd_namesakes *name = &matcher->name;
	const size_t count = name->candidates.count, kinds = name->kinds.count;
	PD_FREE uint8_t *mismatches = pd_alloc_array(count, kinds);
	PD_FREE uint64_t *addresses = pd_alloc_array(count, sizeof(*addresses));
	PD_FREE uint64_t *ranks = pd_alloc_array(count, sizeof(*ranks));
	if (!mismatches || !addresses || !ranks)
		return pd_no_memory();
	for (size_t i = 0; i < count; i++) {
		addresses[i] = name->candidates.items[i].address;
		PD_TRY(test_candidate(matcher, &name->candidates.items[i], dwarf,
				      &mismatches[i * kinds]));
	}
	const struct pd_symbol *first = name->candidates.items[0].symbol;
	const struct pd_pairing pairing = {
		.copies = (uint32_t)name->copies.count,
		.kinds = (uint32_t)kinds,
		.candidates = (uint32_t)count,
		.kind_of = name->kind_of.items,
		.min_size = name->min_size.items,
		.address = addresses,
		.input_rank = rank_by_input(matcher, dwarf, ranks) ? ranks : NULL,
		.mismatches = mismatches,
		.order = promised_order(matcher),
		.first_input_wins = count == 1 && first && first->binding == STB_WEAK,
	};
	return pd_pair_copies(&pairing, matcher->pairs.items);
}

/*
 * In an object, a probe section's sh_link is the number of its code's section. `ld -r` can leave it
 * wrong, so it counts only if it gives every copy a candidate of its own that is large enough.
 */
static struct pd_error *pair_by_section_link(struct matcher *matcher, bool *ret_is_settled)
{
	const struct pd_namesakes *name = &matcher->name;
	PD_SCOPED(pd_u64map) by_section = { 0 };
	for (uint32_t i = 0; i < name->candidates.count; i++) {
		const struct pd_symbol *symbol = name->candidates.items[i].symbol;
		uint32_t *slot = pd_u64map_at(&by_section, symbol ? symbol->section : PD_NONE);
		if (!slot)
			return pd_no_memory();
		if (!symbol || *slot != PD_NONE)
			return NULL;
		*slot = i;
	}
	for (size_t i = 0; i < name->copies.count; i++) {
		const uint32_t kind = name->kind_of.items[i];
		const uint32_t candidate = pd_u64map_get(&by_section, section_of(matcher, i)->link);
		if (candidate == PD_NONE || matcher->pairs.items[candidate].kind != PD_NONE ||
		    name->min_size.items[kind] > name->candidates.items[candidate].size)
			return NULL;
		matcher->pairs.items[candidate].kind = kind;
	}
	*ret_is_settled = true;
	return NULL;
}

/* Whether each candidate has a copy for certain, and no copy is left over. */
static bool is_settled(const struct matcher *matcher)
{
	pd_vec_each(pair, &matcher->pairs) {
		if (pair->kind == PD_NONE || pair->reason)
			return false;
	}
	return matcher->name.copies.count == matcher->pairs.count;
}

/* Fills `pairs`, from the cheapest evidence that is enough. Past the limits, nothing is paired. */
static struct pd_error *find_pairs(struct matcher *matcher)
{
	const size_t count = matcher->name.candidates.count;
	for (matcher->pairs.count = 0; matcher->pairs.count < count;) {
		if (!pd_vec_push(&matcher->pairs, (struct pd_pair){ PD_NONE, PD_NO_REASON }))
			return pd_no_memory();
	}
	const uint64_t cells = (uint64_t)count * matcher->name.kinds.count;
	if (!cells || cells > PD_MAX_NAMESAKE_PAIRS || !spend(matcher, cells))
		return NULL;
	bool is_linked = false;
	if (matcher->probes->elf->is_object)
		PD_TRY(pair_by_section_link(matcher, &is_linked));
	if (is_linked)
		return NULL;
	PD_TRY(pair_by_code(matcher, NULL));
	if (is_settled(matcher) && !matcher->may_lack_copy)
		return NULL;
	struct pd_dwarf *dwarf;
	PD_TRY(pd_lazy_dwarf_get(matcher->resolver->dwarf, &dwarf));
	return pd_dwarf_unit_count(dwarf) ? pair_by_code(matcher, dwarf) : NULL;
}

/* The symbols that got no copy for certain. A copy without a candidate may be of one of them. */
struct unmatched {
	const struct pd_symbol *largest;
	bool has_empty; /* one of them got no copy at all, not even by a guess */
};

/* Gives each candidate the next copy of the kind that it was paired with. */
static struct unmatched assign_copies(struct matcher *matcher)
{
	struct pd_namesakes *name = &matcher->name;
	struct unmatched unmatched = { 0 };
	for (uint32_t i = 0; i < matcher->pairs.count; i++) {
		const struct pd_pair pair = matcher->pairs.items[i];
		if (pair.kind != PD_NONE) {
			const uint32_t copy =
				name->by_kind.items[name->kinds.items[pair.kind].next_copy++].index;
			assert(name->kind_of.items[copy] == pair.kind);
			name->copies.items[copy].candidate = i;
		}
		const struct pd_symbol *symbol = name->candidates.items[i].symbol;
		if (!symbol || (pair.kind != PD_NONE && !pair.reason))
			continue;
		unmatched.has_empty |= pair.kind == PD_NONE;
		if (!unmatched.largest ||
		    pd_symbol_extent(symbol) > pd_symbol_extent(unmatched.largest))
			unmatched.largest = symbol;
	}
	return unmatched;
}

/* Whether the copy has call probes that were checked against the line table at `address`. */
static bool calls_were_checked(const struct matcher *matcher, size_t copy, uint64_t address)
{
	const struct pd_dwarf *dwarf = matcher->resolver->dwarf->opened;
	const struct pd_record *record = &matcher->probes->records.items[record_of(matcher, copy)];
	const uint32_t unit = dwarf ? pd_dwarf_unit_at(dwarf, address) : PD_NONE;
	return (record->direct_calls || record->indirect_calls) && unit != PD_NONE &&
	       pd_dwarf_unit_has_discriminators(dwarf, unit);
}

/* Why the copy's placement is not exact, or PD_NO_REASON if it is. */
static enum pd_reason reason_of(const struct matcher *matcher, size_t copy,
				struct unmatched unmatched)
{
	const struct pd_namesakes *name = &matcher->name;
	const uint32_t number = name->copies.items[copy].candidate;
	if (number == PD_NONE) {
		if (unmatched.largest && name->min_size.items[name->kind_of.items[copy]] <=
						 pd_symbol_extent(unmatched.largest))
			return PD_AMBIGUOUS;
		return unmatched.has_empty ? PD_TOO_LARGE : PD_OVERRIDDEN;
	}
	const struct pd_candidate *candidate = &name->candidates.items[number];
	const enum pd_reason reason = matcher->pairs.items[number].reason;
	if (!candidate->symbol)
		return reason ? PD_AMBIGUOUS : PD_OVERRIDDEN;
	if (reason)
		return reason;
	if (matcher->may_lack_copy && !calls_were_checked(matcher, copy, candidate->address))
		return PD_BY_SIZE;
	return name->has_guessed_absolute ? PD_MIXED_ENCODING : PD_NO_REASON;
}

/* Places every record of the name `key`. An unresolved one still gets a symbol, for reports. */
static void place_copies(struct matcher *matcher, uint64_t key)
{
	const struct pd_namesakes *name = &matcher->name;
	const struct unmatched unmatched = assign_copies(matcher);
	const struct pd_symbol *fallback =
		unmatched.largest ? unmatched.largest
				  : pd_symbol_named(matcher->resolver->symbols, key);
	for (size_t i = 0; i < name->copies.count; i++) {
		const struct pd_copy copy = name->copies.items[i];
		const struct pd_symbol *symbol =
			copy.candidate == PD_NONE ? NULL
						  : name->candidates.items[copy.candidate].symbol;
		for (size_t j = copy.first_record; j < copy.end_record; j++)
			pd_place_on(matcher->resolver, name->records.items[j],
				    symbol ? symbol : fallback, reason_of(matcher, i, unmatched));
	}
}

struct pd_error *pd_place_ambiguous(const struct pd_resolver *resolver,
				    const struct pd_keyed *records, size_t count)
{
	PD_SCOPED(matcher) matcher = { .resolver = resolver,
				       .probes = resolver->probes,
				       .work_left =
					       PD_FREE_NAMESAKE_WORK + resolver->code->image.size };
	for (size_t first = 0, end; first < count; first = end) {
		const uint64_t key = records[first].key;
		end = pd_count_up_to(records, count, sizeof(*records), key);
		PD_TRY(pd_namesakes_gather(&matcher.name, resolver, records + first, end - first));
		matcher.may_lack_copy =
			resolver->compiled &&
			pd_functions_compiled(resolver->compiled, key) >
				matcher.name.copies.count + matcher.name.absolute_entries.count;
		PD_TRY(find_pairs(&matcher));
		place_copies(&matcher, key);
	}
	return NULL;
}
