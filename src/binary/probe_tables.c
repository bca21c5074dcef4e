#include "binary/probe_tables.h"

#include "base/numbering.h"
#include "probes/index/names.h"

/* What a selection loads from the index in addition to its records. */
enum extras {
	NOTHING,
	NAMES,
	NAMES_AND_SYMBOLS
};

static const struct pd_symbols no_symbols;

static void drop_excerpts(struct pd_probe_tables *tables)
{
	pd_record_excerpt_deinit(&tables->records);
	pd_descriptors_destroy(PD_TAKE(tables->some_names));
	tables->names = (struct pd_descriptors){ 0 };
	pd_symbols_destroy(PD_TAKE(tables->some_symbols));
}

void pd_probe_tables_deinit(struct pd_probe_tables *tables)
{
	drop_excerpts(tables);
	pd_symbols_destroy(tables->around);
	pd_symbols_destroy(tables->named);
}

static struct pd_error *use_whole_binary(struct pd_probe_tables *tables)
{
	const struct pd_probes *probes;
	/* If the index has failed, this call prints the warning about that. */
	struct pd_index *index;
	PD_TRY(pd_binary_index(tables->binary, &index));
	PD_TRY(pd_binary_probes(tables->binary, &probes));
	drop_excerpts(tables);
	tables->index = NULL;
	tables->probes = *probes;
	tables->names = *pd_binary_names(tables->binary);
	return NULL;
}

struct pd_error *pd_probe_tables_load_all(struct pd_probe_tables *tables)
{
	return tables->index ? use_whole_binary(tables) : NULL;
}

struct pd_error *pd_probe_tables_open(struct pd_binary *binary, struct pd_probe_tables *ret)
{
	*ret = (struct pd_probe_tables){ .binary = binary };
	PD_TRY(pd_binary_index(binary, &ret->index));
	if (!ret->index)
		return use_whole_binary(ret);
	ret->probes = (struct pd_probes){ .elf = ret->index->elf,
					  .symbols = &no_symbols,
					  .totals = pd_index_totals(ret->index) };
	pd_binary_warn_of_placement(binary, &ret->probes.totals);
	return NULL;
}

static bool has_failed(const struct pd_probe_tables *tables)
{
	return tables->index && tables->index->failure;
}

/*
 * If the bytes at an offset from the index do not decode, it is the index that is stale, and not
 * the section that is damaged. So that error is turned into a failure of the index.
 */
static struct pd_error *fail_index_on_damage(struct pd_probe_tables *tables, struct pd_error *error)
{
	if (!error || pd_error_kind(error) != PD_ERROR_MALFORMED)
		return error;
	pd_error_destroy(error);
	pd_index_fail(tables->index, PD_INDEX_STALE);
	return NULL;
}

/*
 * Makes the records that were loaded through the index the current ones. The totals stay those of
 * the whole file.
 */
static void adopt_records(struct pd_probe_tables *tables)
{
	tables->probes = *tables->records.probes;
	tables->probes.symbols = &no_symbols;
	tables->probes.totals = pd_index_totals(tables->index);
}

static struct pd_error *load_names(struct pd_probe_tables *tables, const struct pd_probe_set *set)
{
	PD_SCOPED(pd_u64map) seen = { 0 };
	PD_FREE_VEC struct pd_index_list offsets = { 0 };
	pd_vec_each(node, &set->nodes) {
		const size_t before = seen.count;
		if (!pd_u64map_at(&seen, node->guid) ||
		    (seen.count > before &&
		     !pd_index_descriptors_of(tables->index, node->guid, &offsets)))
			return pd_no_memory();
	}
	if (!pd_index_list_finish(&offsets))
		return pd_no_memory();
	PD_TRY(pd_descriptors_load_some(&tables->index->descriptors, offsets.items, offsets.count,
					&tables->some_names));
	tables->names = *tables->some_names;
	return NULL;
}

/* Replaces *ret with a table of the listed symbols. */
static struct pd_error *load_listed(struct pd_probe_tables *tables, struct pd_index_list *list,
				    struct pd_symbols **ret)
{
	pd_symbols_destroy(PD_TAKE(*ret));
	return pd_index_list_finish(list)
		       ? pd_symbols_load_some(tables->index->elf, list->items, list->count, ret)
		       : pd_no_memory();
}

/*
 * Counts a list of symbols, and says whether the lists so far have grown so long that it is quicker
 * to read the whole symbol table. Many functions of one name, or at one address, cause that early.
 */
static bool needs_all_symbols(struct pd_probe_tables *tables, const struct pd_index_list *list)
{
	tables->symbols_listed += list->count + 1;
	return tables->symbols_listed > PD_MAX_LISTED_SYMBOLS;
}

/* Lists the symbols at the probes' addresses, and those that pd_record_function_end looks at. */
static bool list_symbols(struct pd_probe_tables *tables, const struct pd_probe_set *set,
			 struct pd_index_list *list)
{
	bool succeeded = true;
	pd_vec_each(probe, &set->probes) {
		if (probe == set->probes.items || probe[-1].address != probe->address)
			succeeded &= pd_index_symbols_around(tables->index, probe->address, list);
	}
	for (size_t i = 0; i < tables->probes.records.count; i++) {
		const uint32_t entry = tables->records.symbol_entries[i];
		succeeded &=
			entry == PD_NONE
				? pd_index_symbols_named(tables->index,
							 tables->probes.records.items[i].key, list)
				: pd_vec_push(list, (struct pd_keyed){ entry, 0 });
	}
	return succeeded;
}

static struct pd_error *load_symbols(struct pd_probe_tables *tables, const struct pd_probe_set *set)
{
	struct pd_probes *probes = &tables->probes;
	PD_FREE_VEC struct pd_index_list list = { 0 };
	if (tables->symbols_listed <= PD_MAX_LISTED_SYMBOLS && !list_symbols(tables, set, &list))
		return pd_no_memory();
	if (needs_all_symbols(tables, &list)) {
		PD_TRY(pd_binary_symbols(tables->binary, &probes->symbols));
	} else {
		PD_TRY(load_listed(tables, &list, &tables->some_symbols));
		probes->symbols = tables->some_symbols;
	}
	for (size_t i = 0; i < probes->records.count; i++)
		probes->places[i].symbol =
			pd_symbol_of_entry(probes->symbols, tables->records.symbol_entries[i]);
	return NULL;
}

static struct pd_error *select_by_index(struct pd_probe_tables *tables,
					struct pd_selection selection, enum extras extras,
					struct pd_probe_set *set)
{
	drop_excerpts(tables);
	PD_TRY(pd_index_records_in(tables->index, selection.ranges, selection.count,
				   &tables->records));
	if (has_failed(tables))
		return NULL;
	adopt_records(tables);
	PD_TRY(pd_probe_set_select(set, &tables->probes, selection));
	if (extras != NOTHING)
		PD_TRY(load_names(tables, set));
	return extras == NAMES_AND_SYMBOLS ? load_symbols(tables, set) : NULL;
}

static struct pd_error *select_with(struct pd_probe_tables *tables, struct pd_selection selection,
				    enum extras extras, struct pd_probe_set *set)
{
	if (tables->index)
		PD_TRY(fail_index_on_damage(tables,
					    select_by_index(tables, selection, extras, set)));
	if (has_failed(tables))
		PD_TRY(pd_probe_tables_load_all(tables));
	return tables->index ? NULL : pd_probe_set_select(set, &tables->probes, selection);
}

struct pd_error *pd_probe_tables_select(struct pd_probe_tables *tables,
					struct pd_selection selection, bool needs_symbols,
					struct pd_probe_set *set)
{
	return select_with(tables, selection, needs_symbols ? NAMES_AND_SYMBOLS : NAMES, set);
}

struct pd_error *pd_probe_tables_select_unnamed(struct pd_probe_tables *tables,
						struct pd_selection selection,
						struct pd_probe_set *set)
{
	return select_with(tables, selection, NOTHING, set);
}

static struct pd_error *load_by_index(struct pd_probe_tables *tables,
				      const struct pd_filter *filter)
{
	drop_excerpts(tables);
	PD_TRY(pd_index_records_of(tables->index, filter, &tables->records));
	if (has_failed(tables) || !tables->records.probes)
		return NULL;
	adopt_records(tables);
	PD_SCOPED(pd_probe_set) set = { 0 };
	for (size_t i = 0; i < tables->probes.records.count; i++)
		PD_TRY(pd_probe_set_decode(&set, &tables->probes, i));
	PD_TRY(load_names(tables, &set));
	return load_symbols(tables, &set);
}

struct pd_error *pd_probe_tables_load_matching(struct pd_probe_tables *tables,
					       const struct pd_filter *filter)
{
	if (tables->index && filter)
		PD_TRY(fail_index_on_damage(tables, load_by_index(tables, filter)));
	return has_failed(tables) || !tables->records.probes ? pd_probe_tables_load_all(tables)
							     : NULL;
}

/* Runs one search in the index and keeps its result in *owner, or falls back on all symbols. */
static struct pd_error *
find_symbols(struct pd_probe_tables *tables,
	     bool (*search)(struct pd_index *, uint64_t, struct pd_index_list *), uint64_t key,
	     struct pd_symbols **owner, const struct pd_symbols **ret)
{
	PD_FREE_VEC struct pd_index_list list = { 0 };
	if (!tables->index || tables->symbols_listed > PD_MAX_LISTED_SYMBOLS)
		return pd_binary_symbols(tables->binary, ret);
	if (!search(tables->index, key, &list))
		return pd_no_memory();
	if (has_failed(tables))
		PD_TRY(pd_probe_tables_load_all(tables));
	if (!tables->index || needs_all_symbols(tables, &list))
		return pd_binary_symbols(tables->binary, ret);
	PD_TRY(load_listed(tables, &list, owner));
	*ret = *owner;
	return NULL;
}

struct pd_error *pd_probe_tables_symbols_around(struct pd_probe_tables *tables, uint64_t address,
						const struct pd_symbols **ret)
{
	return find_symbols(tables, pd_index_symbols_around, address, &tables->around, ret);
}

struct pd_error *pd_probe_tables_symbols_named(struct pd_probe_tables *tables, uint64_t guid,
					       const struct pd_symbols **ret)
{
	return find_symbols(tables, pd_index_symbols_named, guid, &tables->named, ret);
}

struct pd_error *pd_binary_names_function(struct pd_binary *binary, uint64_t guid, bool *ret)
{
	struct pd_index *index;
	PD_TRY(pd_binary_index(binary, &index));
	if (index) {
		*ret = pd_index_names_function(index, guid);
		if (!index->failure)
			return NULL;
	}
	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(binary, &symbols));
	*ret = pd_symbol_named(symbols, guid) || pd_descriptor_of(pd_binary_names(binary), guid);
	return NULL;
}
