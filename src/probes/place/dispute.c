/*
 * A name that has several functions, or more records than one function accounts for: static
 * functions of one name, and weak functions that were overridden. This gathers the copies and the
 * candidates, tests each against each, and turns what pairing.h concludes into verdicts.
 */
#include "object/names/guid.h"
#include "probes/place/code_fit.h"
#include "probes/place/pairing.h"
#include "probes/place/resolver.h"

/* Code is decoded and tables are filled up to this much work in a file, plus its size. */
#define FREE_WORK ((uint64_t)256 << 20)

/* The records of one compiled function: its own, and those of inlined code that lost its place. */
struct copy {
	const struct pd_keyed *records;
	size_t count;
	uint32_t candidate; /* the verdict, or PD_NONE */
};

struct candidate {
	uint64_t address, size;
	const struct pd_symbol *symbol; /* NULL for a body that only DWARF knows */
};

struct dispute {
	struct pd_resolver *resolver;
	uint64_t work_left;
	PD_VEC(struct copy) copies; /* in section order */
	PD_VEC(struct candidate) candidates;
	PD_VEC(struct pd_keyed) claims; /* where records with absolute addresses put the name */
	bool has_doubtful_claim;
	bool may_lack_copy; /* the linker may have dropped the records of a live candidate */

	/* What struct pd_pairing borrows. */
	PD_VEC(uint32_t) kind_of;
	PD_VEC(uint64_t) reach, addresses, ranks;
	PD_VEC(uint8_t) misfit;
	PD_VEC(struct pd_pair) pairs;

	struct pd_probe_set set;
	PD_VEC(struct pd_slice) probes_of_kind;
	PD_VEC(struct pd_keyed) scratch;
	struct pd_code_shape shape;
};

static void dispute_deinit(struct dispute *dispute)
{
	pd_vec_free(&dispute->copies);
	pd_vec_free(&dispute->candidates);
	pd_vec_free(&dispute->claims);
	pd_vec_free(&dispute->kind_of);
	pd_vec_free(&dispute->reach);
	pd_vec_free(&dispute->addresses);
	pd_vec_free(&dispute->ranks);
	pd_vec_free(&dispute->misfit);
	pd_vec_free(&dispute->pairs);
	pd_probe_set_deinit(&dispute->set);
	pd_vec_free(&dispute->probes_of_kind);
	pd_vec_free(&dispute->scratch);
	pd_code_shape_deinit(&dispute->shape);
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

static struct pd_bytes bytes_of(const struct dispute *dispute, const struct pd_keyed *entry)
{
	const struct pd_record *record = record_of(dispute, entry);
	return (struct pd_bytes){ section_of(dispute, entry)->bytes.data + record->offset,
				  record->size };
}

static bool spend(struct dispute *dispute, uint64_t work)
{
	if (work > dispute->work_left)
		return false;
	dispute->work_left -= work;
	return true;
}

static struct pd_error *add_claims(struct dispute *dispute, uint32_t record)
{
	const struct pd_probes *probes = dispute->resolver->probes;
	dispute->has_doubtful_claim |= pd_record_placement(probes, record) == PD_GUESS;
	pd_probe_set_clear(&dispute->set);
	PD_TRY(pd_probe_set_decode(&dispute->set, probes, record));
	pd_vec_each(probe, &dispute->set.probes) {
		if (probe->placement == PD_EXACT && probe->type == PD_BLOCK && probe->index == 1 &&
		    !probe->node &&
		    !pd_vec_push(&dispute->claims, (struct pd_keyed){ probe->address, 0 }))
			return pd_no_memory();
	}
	return NULL;
}

static struct pd_error *has_repeated_guid(struct dispute *dispute, bool *ret)
{
	if (!pd_vec_sort_by_key(&dispute->scratch))
		return pd_no_memory();
	for (size_t i = 1; i < dispute->scratch.count; i++)
		*ret |= dispute->scratch.items[i].key == dispute->scratch.items[i - 1].key;
	return NULL;
}

/* Moves the relative records to the front. Clang writes a function's together, by ascending GUID.
 */
static struct pd_error *gather_copies(struct dispute *dispute, struct pd_keyed *records,
				      size_t count)
{
	struct pd_place *places = dispute->resolver->probes->places;
	dispute->copies.count = dispute->claims.count = dispute->scratch.count = 0;
	dispute->has_doubtful_claim = false;
	size_t relative = 0;
	for (size_t i = 0; i < count; i++) {
		struct pd_place *place = &places[records[i].index];
		if (!place->is_relative) {
			PD_TRY(add_claims(dispute, records[i].index));
			continue;
		}
		/* So that they decode to offsets. */
		place->base = 0;
		place->reason = PD_AMBIGUOUS;
		if (!pd_vec_push(&dispute->scratch,
				 (struct pd_keyed){ .key = record_of(dispute, &records[i])->guid }))
			return pd_no_memory();
		records[relative++] = records[i];
	}
	bool several = false;
	PD_TRY(has_repeated_guid(dispute, &several));
	for (size_t i = 0; i < relative; i++) {
		const struct pd_record *record = record_of(dispute, &records[i]);
		const bool starts_copy =
			!i || (several && (records[i].index != records[i - 1].index + 1 ||
					   record->guid <= record[-1].guid));
		if (starts_copy &&
		    !pd_vec_push(&dispute->copies, (struct copy){ &records[i], 0, PD_NONE }))
			return pd_no_memory();
		pd_vec_last(&dispute->copies)->count++;
	}
	return pd_vec_sort_by_key(&dispute->claims) ? NULL : pd_no_memory();
}

/* A function whose entry probe has an absolute address is from an older clang, and needs no copy.
 */
static struct pd_error *add_candidate(struct dispute *dispute, struct candidate candidate)
{
	const size_t claim = pd_vec_count_below(&dispute->claims, candidate.address);
	if (claim < dispute->claims.count &&
	    dispute->claims.items[claim].key - candidate.address < candidate.size)
		return NULL;
	return pd_vec_push(&dispute->candidates, candidate) ? NULL : pd_no_memory();
}

/* lld drops the records of the functions that it folds into another, and keeps their symbols. */
static struct pd_error *merge_folded(struct dispute *dispute)
{
	struct candidate *candidates = dispute->candidates.items;
	if (dispute->candidates.count <= dispute->copies.count ||
	    dispute->resolver->producer.ignores_link_order)
		return NULL;
	if (!pd_vec_sort_by_key(&dispute->candidates))
		return pd_no_memory();
	size_t kept = 1;
	for (size_t i = 1, spare = dispute->candidates.count - dispute->copies.count;
	     i < dispute->candidates.count; i++) {
		if (spare && candidates[i].address == candidates[kept - 1].address &&
		    candidates[i].size == candidates[kept - 1].size)
			spare--;
		else
			candidates[kept++] = candidates[i];
	}
	dispute->candidates.count = kept;
	return NULL;
}

static struct pd_error *gather_candidates(struct dispute *dispute, uint64_t key)
{
	const struct pd_bodies *bodies = &dispute->resolver->nameless;
	dispute->candidates.count = 0;
	pd_symbols_each(symbol, dispute->resolver->symbols, key)
		PD_TRY(add_candidate(
			dispute,
			(struct candidate){ symbol->address, pd_symbol_extent(symbol), symbol }));
	for (size_t i = pd_vec_count_below(bodies, key);
	     i < bodies->count && bodies->items[i].guid == key; i++)
		PD_TRY(add_candidate(dispute, (struct candidate){ bodies->items[i].address,
								  bodies->items[i].size, NULL }));
	return merge_folded(dispute);
}

static uint64_t hash_of(const struct dispute *dispute, const struct copy *copy)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < copy->count; i++)
		hash = pd_hash_mix(hash) + pd_guid(bytes_of(dispute, &copy->records[i]));
	return hash;
}

static bool same_bytes(const struct dispute *dispute, const struct copy *a, const struct copy *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++) {
		if (!pd_bytes_equal(bytes_of(dispute, &a->records[i]),
				    bytes_of(dispute, &b->records[i])))
			return false;
	}
	return a->count == b->count;
}

static struct pd_error *add_kind(struct dispute *dispute, const struct copy *copy)
{
	struct pd_slice probes = { dispute->set.probes.count, 0 };
	uint64_t reach = 0;
	for (size_t i = 0; i < copy->count; i++) {
		const struct pd_record *record = record_of(dispute, &copy->records[i]);
		reach = PD_MAX(reach, pd_record_need(record));
		if (!record->has_absolute)
			PD_TRY(pd_probe_set_decode(&dispute->set, dispute->resolver->probes,
						   copy->records[i].index));
	}
	probes.end = dispute->set.probes.count;
	return pd_vec_push(&dispute->probes_of_kind, probes) && pd_vec_push(&dispute->reach, reach)
		       ? NULL
		       : pd_no_memory();
}

/* Leaves the copies in `scratch`, by kind. */
static struct pd_error *sort_into_kinds(struct dispute *dispute)
{
	const struct copy *copies = dispute->copies.items;
	const size_t count = dispute->copies.count;
	pd_probe_set_clear(&dispute->set);
	dispute->scratch.count = dispute->kind_of.count = 0;
	dispute->probes_of_kind.count = dispute->reach.count = 0;
	if (!pd_vec_reserve(&dispute->scratch, count) || !pd_vec_reserve(&dispute->kind_of, count))
		return pd_no_memory();
	struct pd_keyed *sorted = dispute->scratch.items;
	for (uint32_t i = 0; i < count; i++)
		sorted[i] = (struct pd_keyed){ hash_of(dispute, &copies[i]), i };
	if (!pd_sort_by_key(sorted, count, sizeof(*sorted)))
		return pd_no_memory();
	for (size_t i = 0; i < count; i++) {
		const struct copy *copy = &copies[sorted[i].index];
		if (!i || !same_bytes(dispute, copy, &copies[sorted[i - 1].index]))
			PD_TRY(add_kind(dispute, copy));
		sorted[i].key = dispute->kind_of.items[sorted[i].index] =
			(uint32_t)dispute->reach.count - 1;
	}
	dispute->scratch.count = count;
	return NULL;
}

/* Another compiler, or a clang that writes absolute addresses. */
static bool cannot_have_copy(struct pd_dwarf *dwarf, uint64_t address)
{
	const uint32_t unit = dwarf ? pd_dwarf_unit_at(dwarf, address) : PD_NONE;
	if (unit == PD_NONE)
		return false;
	const struct pd_bytes producer = pd_dwarf_unit_producer(dwarf, unit);
	return pd_bytes_starts(producer, "GNU ") ||
	       (pd_clangs_named(producer) & ~pd_clangs_with(PD_CLANG_RELATIVE_RECORDS));
}

static struct pd_error *test_candidate(struct dispute *dispute, const struct candidate *candidate,
				       struct pd_dwarf *dwarf, uint8_t *row)
{
	const bool is_foreign = cannot_have_copy(dwarf, candidate->address);
	const bool reads_code = dispute->resolver->has_true_offsets &&
				spend(dispute, candidate->size) &&
				spend(dispute, dispute->set.probes.count);
	PD_TRY(pd_code_shape_read(&dispute->shape, dispute->resolver->code, dwarf,
				  candidate->address, reads_code ? candidate->size : 0));
	for (size_t kind = 0; kind < dispute->reach.count; kind++) {
		const struct pd_slice probes = dispute->probes_of_kind.items[kind];
		if (is_foreign || dispute->reach.items[kind] > candidate->size)
			row[kind] = PD_IMPOSSIBLE;
		else if (reads_code && probes.first < probes.end)
			row[kind] = pd_code_mismatches(&dispute->shape,
						       &dispute->set.probes.items[probes.first],
						       probes.end - probes.first);
		else
			row[kind] = 0;
	}
	return NULL;
}

/* DWARF's units are in input order, and so are some linkers' symbols that were always local. */
static const uint64_t *rank_by_input(struct dispute *dispute, struct pd_dwarf *dwarf)
{
	const struct pd_resolver *resolver = dispute->resolver;
	bool has_units = dwarf, has_symbols = resolver->producer.has_symbols_in_link_order;
	pd_vec_each(candidate, &dispute->candidates) {
		const struct pd_symbol *symbol = candidate->symbol;
		has_units = has_units && pd_dwarf_unit_at(dwarf, candidate->address) != PD_NONE;
		has_symbols &=
			symbol && symbol->binding == STB_LOCAL && symbol->visibility == STV_DEFAULT;
	}
	if (!has_units && !has_symbols)
		return NULL;
	for (size_t i = 0; i < dispute->candidates.count; i++) {
		const struct candidate *candidate = &dispute->candidates.items[i];
		dispute->ranks.items[i] =
			has_symbols ? (uint64_t)(candidate->symbol - resolver->symbols->list.items)
				    : pd_dwarf_unit_at(dwarf, candidate->address);
	}
	return dispute->ranks.items;
}

static enum pd_record_order promised_order(const struct dispute *dispute)
{
	const struct pd_resolver *resolver = dispute->resolver;
	const struct pd_elf_section *header =
		section_of(dispute, dispute->copies.items[0].records)->header;
	const pd_clang_set clangs =
		resolver->producer.clangs & pd_clangs_with(PD_CLANG_RELATIVE_RECORDS);
	const pd_clang_set sorted = clangs & pd_clangs_with(PD_CLANG_LINK_ORDER);
	const bool is_sorted = (header->flags & SHF_LINK_ORDER) && header->link;
	/* .comment also names the linker of a partial link, so the section's header counts for
	 * more. */
	if (resolver->probes->elf->is_object || (sorted && sorted != clangs) ||
	    (is_sorted && resolver->producer.ignores_link_order))
		return PD_NO_ORDER;
	return is_sorted ? PD_ADDRESS_ORDER : PD_INPUT_ORDER;
}

/* `dwarf` may be NULL. */
static struct pd_error *pair_copies(struct dispute *dispute, struct pd_dwarf *dwarf)
{
	const size_t count = dispute->candidates.count, kinds = dispute->reach.count;
	if (!pd_vec_reserve(&dispute->misfit, count * kinds) ||
	    !pd_vec_reserve(&dispute->addresses, count) || !pd_vec_reserve(&dispute->ranks, count))
		return pd_no_memory();
	for (size_t i = 0; i < count; i++) {
		dispute->addresses.items[i] = dispute->candidates.items[i].address;
		PD_TRY(test_candidate(dispute, &dispute->candidates.items[i], dwarf,
				      &dispute->misfit.items[i * kinds]));
	}
	const struct pd_symbol *first = dispute->candidates.items[0].symbol;
	const struct pd_pairing pairing = {
		.copies = (uint32_t)dispute->copies.count,
		.kinds = (uint32_t)kinds,
		.candidates = (uint32_t)count,
		.kind_of = dispute->kind_of.items,
		.reach = dispute->reach.items,
		.address = dispute->addresses.items,
		.input_rank = rank_by_input(dispute, dwarf),
		.misfit = dispute->misfit.items,
		.order = promised_order(dispute),
		.first_input_wins = count == 1 && first && first->binding == STB_WEAK,
	};
	return pd_pair_copies(&pairing, dispute->pairs.items);
}

/* In an object, sh_link names the code. `ld -r` can leave it wrong, so it must agree throughout. */
static struct pd_error *pair_by_section_link(struct dispute *dispute, bool *ret_is_settled)
{
	PD_SCOPED(pd_u64map) by_section = { 0 };
	for (uint32_t i = 0; i < dispute->candidates.count; i++) {
		const struct pd_symbol *symbol = dispute->candidates.items[i].symbol;
		uint32_t *slot = pd_u64map_at(&by_section, symbol ? symbol->section : PD_NONE);
		if (!slot)
			return pd_no_memory();
		if (!symbol || *slot != PD_NONE)
			return NULL;
		*slot = i;
	}
	for (size_t i = 0; i < dispute->copies.count; i++) {
		const uint32_t kind = dispute->kind_of.items[i];
		const uint32_t candidate = pd_u64map_get(
			&by_section,
			section_of(dispute, dispute->copies.items[i].records)->header->link);
		if (candidate == PD_NONE || dispute->pairs.items[candidate].kind != PD_NONE ||
		    dispute->reach.items[kind] > dispute->candidates.items[candidate].size)
			return NULL;
		dispute->pairs.items[candidate].kind = kind;
	}
	*ret_is_settled = true;
	return NULL;
}

/* Whether each candidate has a copy for certain, and no copy is left. */
static bool is_settled(const struct dispute *dispute)
{
	pd_vec_each(pair, &dispute->pairs) {
		if (pair->kind == PD_NONE || pair->reason)
			return false;
	}
	return dispute->copies.count == dispute->pairs.count;
}

static struct pd_error *decide(struct dispute *dispute)
{
	const size_t count = dispute->candidates.count;
	dispute->pairs.count = 0;
	if (!pd_vec_reserve(&dispute->pairs, count))
		return pd_no_memory();
	while (dispute->pairs.count < count)
		dispute->pairs.items[dispute->pairs.count++] =
			(struct pd_pair){ PD_NONE, PD_NO_REASON };
	const uint64_t cells = (uint64_t)count * dispute->reach.count;
	if (!cells || cells > PD_MAX_NAMESAKE_PAIRS || !spend(dispute, cells))
		return NULL;
	bool is_linked = false;
	if (dispute->resolver->probes->elf->is_object)
		PD_TRY(pair_by_section_link(dispute, &is_linked));
	if (is_linked)
		return NULL;
	PD_TRY(pair_copies(dispute, NULL));
	if (is_settled(dispute) && !dispute->may_lack_copy)
		return NULL;
	struct pd_dwarf *dwarf;
	PD_TRY(pd_lazy_dwarf_get(dispute->resolver->dwarf, &dwarf));
	return pd_dwarf_unit_count(dwarf) ? pair_copies(dispute, dwarf) : NULL;
}

/* Copies of one kind are alike, so each candidate takes the next of its kind. */
static void hand_out_copies(struct dispute *dispute)
{
	struct pd_keyed *sorted = dispute->scratch.items;
	for (size_t kind = dispute->reach.count; kind--;)
		dispute->probes_of_kind.items[kind].first =
			pd_vec_count_below(&dispute->scratch, kind);
	for (uint32_t i = 0; i < dispute->pairs.count; i++) {
		const uint32_t kind = dispute->pairs.items[i].kind;
		if (kind != PD_NONE)
			dispute->copies
				.items[sorted[dispute->probes_of_kind.items[kind].first++].index]
				.candidate = i;
	}
}

/* The symbols that no copy has for certain. */
struct vacancy {
	const struct pd_symbol *largest;
	bool has_empty; /* one has no copy at all */
};

static struct vacancy find_vacancy(const struct dispute *dispute)
{
	struct vacancy vacancy = { 0 };
	for (size_t i = 0; i < dispute->pairs.count; i++) {
		const struct pd_pair pair = dispute->pairs.items[i];
		const struct pd_symbol *symbol = dispute->candidates.items[i].symbol;
		if (!symbol || (pair.kind != PD_NONE && !pair.reason))
			continue;
		vacancy.has_empty |= pair.kind == PD_NONE;
		if (!vacancy.largest ||
		    pd_symbol_extent(symbol) > pd_symbol_extent(vacancy.largest))
			vacancy.largest = symbol;
	}
	return vacancy;
}

/* A pair was tested against the line rows if the copy has calls and the candidate has rows. */
static bool has_matching_calls(const struct dispute *dispute, size_t number)
{
	const struct copy *copy = &dispute->copies.items[number];
	const struct pd_dwarf *dwarf = dispute->resolver->dwarf->opened;
	const struct pd_record *record = record_of(dispute, copy->records);
	const uint32_t unit =
		dwarf ? pd_dwarf_unit_at(dwarf, dispute->candidates.items[copy->candidate].address)
		      : PD_NONE;
	return (record->direct_calls || record->indirect_calls) && unit != PD_NONE &&
	       pd_dwarf_unit_has_discriminators(dwarf, unit);
}

static enum pd_reason doubt_of(const struct dispute *dispute, size_t number, struct vacancy vacancy)
{
	const uint32_t candidate = dispute->copies.items[number].candidate;
	if (candidate != PD_NONE) {
		const enum pd_reason reason = dispute->pairs.items[candidate].reason;
		if (!dispute->candidates.items[candidate].symbol)
			return reason ? PD_AMBIGUOUS : PD_OVERRIDDEN;
		if (!reason && dispute->may_lack_copy && !has_matching_calls(dispute, number))
			return PD_BY_SIZE;
		return !reason && dispute->has_doubtful_claim ? PD_MIXED_ENCODING : reason;
	}
	if (vacancy.largest && dispute->reach.items[dispute->kind_of.items[number]] <=
				       pd_symbol_extent(vacancy.largest))
		return PD_AMBIGUOUS;
	return vacancy.has_empty ? PD_TOO_LARGE : PD_OVERRIDDEN;
}

static void record_verdicts(const struct dispute *dispute, uint64_t key)
{
	const struct vacancy vacancy = find_vacancy(dispute);
	const struct pd_symbol *fallback =
		vacancy.largest ? vacancy.largest
				: pd_symbol_named(dispute->resolver->symbols, key);
	for (size_t i = 0; i < dispute->copies.count; i++) {
		const struct copy *copy = &dispute->copies.items[i];
		const struct pd_symbol *symbol =
			copy->candidate == PD_NONE
				? NULL
				: dispute->candidates.items[copy->candidate].symbol;
		for (size_t j = 0; j < copy->count; j++)
			pd_place_on(dispute->resolver, copy->records[j].index,
				    symbol ? symbol : fallback, doubt_of(dispute, i, vacancy));
	}
}

struct pd_error *pd_place_disputes(struct pd_resolver *resolver, struct pd_keyed *disputed,
				   size_t count)
{
	PD_SCOPED(dispute) dispute = { .resolver = resolver,
				       .work_left = FREE_WORK + resolver->code->image.size };
	for (size_t first = 0, end; first < count; first = end) {
		const uint64_t key = disputed[first].key;
		for (end = first + 1; end < count && disputed[end].key == key;)
			end++;
		PD_TRY(gather_copies(&dispute, disputed + first, end - first));
		if (!dispute.copies.count)
			continue;
		PD_TRY(gather_candidates(&dispute, key));
		PD_TRY(sort_into_kinds(&dispute));
		dispute.may_lack_copy = pd_namesakes_compiled(resolver, key) >
					dispute.copies.count + dispute.claims.count;
		PD_TRY(decide(&dispute));
		hand_out_copies(&dispute);
		record_verdicts(&dispute, key);
	}
	return NULL;
}
