#include "probes/place/namesakes.h"

#include "object/names/guid.h"

void pd_namesakes_deinit(struct pd_namesakes *name)
{
	pd_vec_free(&name->records);
	pd_vec_free(&name->copies);
	pd_vec_free(&name->candidates);
	pd_vec_free(&name->kinds);
	pd_vec_free(&name->min_size);
	pd_vec_free(&name->kind_of);
	pd_vec_free(&name->by_kind);
	pd_probe_set_deinit(&name->set);
	pd_vec_free(&name->absolute_entries);
}

/* Notes where the function of an absolute record starts: at its own block probe number 1. */
static struct pd_error *add_absolute(struct pd_namesakes *name, const struct pd_probes *probes,
				     uint32_t record)
{
	name->has_guessed_absolute |= pd_record_placement(probes, record) == PD_GUESS;
	pd_probe_set_clear(&name->set);
	PD_TRY(pd_probe_set_decode(&name->set, probes, record));
	pd_vec_each(probe, &name->set.probes) {
		if (probe->placement == PD_EXACT && probe->type == PD_BLOCK &&
		    probe->index == PD_ENTRY_INDEX && !probe->node &&
		    !pd_vec_push(&name->absolute_entries, (struct pd_keyed){ probe->address, 0 }))
			return pd_no_memory();
	}
	return NULL;
}

/*
 * Groups the records into copies. If no GUID comes twice, they are all of one function. Otherwise,
 * since clang writes a function's records next to each other by ascending GUID, a new copy starts
 * after a gap or where the GUIDs stop ascending.
 */
static struct pd_error *group_into_copies(struct pd_namesakes *name, const struct pd_probes *probes)
{
	const uint32_t *numbers = name->records.items;
	PD_FREE_VEC PD_VEC(struct pd_keyed) guids = { 0 };
	pd_vec_each(number, &name->records) {
		if (!pd_vec_push(&guids,
				 (struct pd_keyed){ probes->records.items[*number].guid, 0 }))
			return pd_no_memory();
	}
	if (!pd_vec_sort_by_key(&guids))
		return pd_no_memory();
	const bool has_repeats = pd_vec_drop_repeated_keys(&guids) < name->records.count;
	for (uint32_t i = 0; i < name->records.count; i++) {
		const struct pd_record *record = &probes->records.items[numbers[i]];
		const bool starts_copy = !i || (has_repeats && (numbers[i] != numbers[i - 1] + 1 ||
								record->guid <= record[-1].guid));
		if (starts_copy && !pd_vec_push(&name->copies, (struct pd_copy){ i, i, PD_NONE }))
			return pd_no_memory();
		pd_vec_last(&name->copies)->end_record++;
	}
	return NULL;
}

/* Leaves out a function that an absolute record already describes. False when memory runs out. */
static bool add_candidate(struct pd_namesakes *name, uint64_t address, uint64_t size,
			  const struct pd_symbol *symbol)
{
	const size_t next = pd_vec_count_below(&name->absolute_entries, address);
	return (next < name->absolute_entries.count &&
		name->absolute_entries.items[next].key - address < size) ||
	       pd_vec_push(&name->candidates, (struct pd_candidate){ address, size, symbol });
}

/*
 * When lld folds identical functions into one, it keeps all their symbols but only one's records.
 * So candidates with the same address and size are merged, as long as they outnumber the copies.
 */
static struct pd_error *merge_folded(struct pd_namesakes *name)
{
	struct pd_candidate *candidates = name->candidates.items;
	if (name->candidates.count <= name->copies.count)
		return NULL;
	if (!pd_vec_sort_by_key(&name->candidates))
		return pd_no_memory();
	size_t kept = 1, spare = name->candidates.count - name->copies.count;
	for (size_t i = 1; i < name->candidates.count; i++) {
		if (spare && candidates[i].address == candidates[kept - 1].address &&
		    candidates[i].size == candidates[kept - 1].size)
			spare--;
		else
			candidates[kept++] = candidates[i];
	}
	name->candidates.count = kept;
	return NULL;
}

static struct pd_error *find_candidates(struct pd_namesakes *name,
					const struct pd_resolver *resolver, uint64_t key)
{
	const struct pd_bodies *bodies = &resolver->nameless;
	bool succeeded = pd_vec_sort_by_key(&name->absolute_entries);
	pd_symbols_each(symbol, resolver->symbols, key)
		succeeded &= add_candidate(name, symbol->address, pd_symbol_extent(symbol), symbol);
	for (size_t i = pd_vec_count_below(bodies, key); i < pd_vec_count_up_to(bodies, key); i++)
		succeeded &=
			add_candidate(name, bodies->items[i].address, bodies->items[i].size, NULL);
	if (!succeeded)
		return pd_no_memory();
	return resolver->producer.ignores_link_order ? NULL : merge_folded(name);
}

/* The bytes of the record at `position` in name->records. */
static struct pd_bytes bytes_at(const struct pd_namesakes *name, const struct pd_probes *probes,
				size_t position)
{
	const uint32_t record = name->records.items[position];
	return (struct pd_bytes){ pd_record_cursor(probes, record).pos,
				  probes->records.items[record].size };
}

static bool same_bytes(const struct pd_namesakes *name, const struct pd_probes *probes,
		       struct pd_copy a, struct pd_copy b)
{
	while (a.first_record < a.end_record && b.first_record < b.end_record) {
		if (!pd_bytes_equal(bytes_at(name, probes, a.first_record++),
				    bytes_at(name, probes, b.first_record++)))
			return false;
	}
	return a.first_record == a.end_record && b.first_record == b.end_record;
}

/* Starts a kind with `copy`, which is at `position` in by_kind, and decodes its probes. */
static struct pd_error *add_kind(struct pd_namesakes *name, const struct pd_probes *probes,
				 struct pd_copy copy, size_t position)
{
	struct pd_copy_kind kind = { .probes.first = name->set.probes.count,
				     .next_copy = position };
	uint64_t min_size = 0;
	for (size_t i = copy.first_record; i < copy.end_record; i++) {
		const uint32_t number = name->records.items[i];
		min_size = PD_MAX(min_size, pd_record_min_size(&probes->records.items[number]));
		if (!probes->records.items[number].has_absolute)
			PD_TRY(pd_probe_set_decode(&name->set, probes, number));
	}
	kind.probes.end = name->set.probes.count;
	if (!pd_vec_push(&name->kinds, kind) || !pd_vec_push(&name->min_size, min_size))
		return pd_no_memory();
	return NULL;
}

/* Sorts the copies by a hash of their bytes, which brings those of one kind together. */
static struct pd_error *group_into_kinds(struct pd_namesakes *name, const struct pd_probes *probes)
{
	const struct pd_copy *copies = name->copies.items;
	for (uint32_t i = 0; i < name->copies.count; i++) {
		uint64_t hash = 0;
		for (size_t j = copies[i].first_record; j < copies[i].end_record; j++)
			hash = pd_hash_mix(hash) + pd_guid(bytes_at(name, probes, j));
		if (!pd_vec_push(&name->by_kind, (struct pd_keyed){ hash, i }) ||
		    !pd_vec_push(&name->kind_of, PD_NONE))
			return pd_no_memory();
	}
	if (!pd_vec_sort_by_key(&name->by_kind))
		return pd_no_memory();
	pd_probe_set_clear(&name->set);
	const struct pd_keyed *sorted = name->by_kind.items;
	for (size_t i = 0; i < name->copies.count; i++) {
		const struct pd_copy copy = copies[sorted[i].index];
		if (!i || !same_bytes(name, probes, copy, copies[sorted[i - 1].index]))
			PD_TRY(add_kind(name, probes, copy, i));
		name->kind_of.items[sorted[i].index] = (uint32_t)name->kinds.count - 1;
	}
	return NULL;
}

struct pd_error *pd_namesakes_gather(struct pd_namesakes *name, const struct pd_resolver *resolver,
				     const struct pd_keyed *records, size_t count)
{
	const struct pd_probes *probes = resolver->probes;
	name->records.count = name->copies.count = name->candidates.count = 0;
	name->kinds.count = name->min_size.count = name->kind_of.count = 0;
	name->by_kind.count = name->absolute_entries.count = 0;
	name->has_guessed_absolute = false;
	for (size_t i = 0; i < count; i++) {
		struct pd_place *place = &probes->places[records[i].index];
		if (!place->is_relative) {
			PD_TRY(add_absolute(name, probes, records[i].index));
			continue;
		}
		/* From a base of 0, the record decodes to offsets in its function. */
		place->base = 0;
		place->reason = PD_AMBIGUOUS;
		if (!pd_vec_push(&name->records, records[i].index))
			return pd_no_memory();
	}
	if (!name->records.count)
		return NULL;
	PD_TRY(group_into_copies(name, probes));
	PD_TRY(find_candidates(name, resolver, records[0].key));
	return group_into_kinds(name, probes);
}
