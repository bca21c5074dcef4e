#include "binary/view.h"

#include "base/numbering.h"
#include "probes/index/names.h"

/* Past this many searches in the index, reading the whole symbol table is quicker. */
#define MAX_SYMBOL_SEARCHES 8192

static const struct pd_symbols no_symbols;

static void drop_excerpts(struct pd_view *view)
{
	pd_record_excerpt_deinit(&view->records);
	pd_descriptors_destroy(PD_TAKE(view->some_names));
	pd_symbols_destroy(PD_TAKE(view->some_symbols));
}

void pd_view_deinit(struct pd_view *view)
{
	drop_excerpts(view);
	pd_symbols_destroy(view->around);
	pd_symbols_destroy(view->named);
}

static struct pd_error *load_whole(struct pd_view *view)
{
	const struct pd_probes *probes;
	PD_TRY(pd_binary_probes(view->binary, &probes));
	drop_excerpts(view);
	view->index = NULL;
	view->probes = *probes;
	view->names = *pd_binary_names(view->binary);
	return NULL;
}

struct pd_error *pd_view_make_whole(struct pd_view *view)
{
	if (pd_view_is_whole(view))
		return NULL;
	/* This warns if the index has failed. */
	struct pd_index *index;
	PD_TRY(pd_binary_index(view->binary, &index));
	return load_whole(view);
}

struct pd_error *pd_view_open(struct pd_binary *binary, struct pd_view *ret)
{
	*ret = (struct pd_view){ .binary = binary };
	PD_TRY(pd_binary_index(binary, &ret->index));
	if (!ret->index)
		return load_whole(ret);
	ret->probes = (struct pd_probes){ .elf = ret->index->elf,
					  .symbols = &no_symbols,
					  .totals = pd_index_totals(ret->index) };
	pd_binary_warn_of_placement(binary, &ret->probes.totals);
	return NULL;
}

static bool has_failed(const struct pd_view *view)
{
	return view->index && view->index->failure;
}

/* What does not decode at an offset that the index gave shows that the index is not of this file.
 */
static struct pd_error *blame_index(struct pd_view *view, struct pd_error *error)
{
	if (!error || pd_error_kind(error) != PD_ERROR_MALFORMED)
		return error;
	pd_error_destroy(error);
	pd_index_fail(view->index, PD_INDEX_STALE);
	return NULL;
}

static void adopt_records(struct pd_view *view)
{
	view->probes = *view->records.probes;
	view->probes.symbols = &no_symbols;
	view->probes.totals = pd_index_totals(view->index);
}

static struct pd_error *load_names(struct pd_view *view, const struct pd_probe_set *set)
{
	PD_SCOPED(pd_u64map) seen = { 0 };
	PD_FREE_VEC struct pd_index_list offsets = { 0 };
	pd_vec_each(node, &set->nodes) {
		const size_t before = seen.count;
		if (!pd_u64map_at(&seen, node->guid) ||
		    (seen.count > before &&
		     !pd_index_descriptors_of(view->index, node->guid, &offsets)))
			return pd_no_memory();
	}
	if (!pd_index_list_finish(&offsets))
		return pd_no_memory();
	PD_TRY(pd_descriptors_load_some(&view->index->descriptors, offsets.items, offsets.count,
					&view->some_names));
	view->names = *view->some_names;
	return NULL;
}

static struct pd_error *load_listed(struct pd_view *view, struct pd_index_list *list,
				    struct pd_symbols **ret)
{
	pd_symbols_destroy(PD_TAKE(*ret));
	return pd_index_list_finish(list)
		       ? pd_symbols_load_some(view->index->elf, list->items, list->count, ret)
		       : pd_no_memory();
}

/* Those of the probes' addresses, and those by which pd_record_function_end goes. */
static bool list_symbols(struct pd_view *view, const struct pd_probe_set *set,
			 struct pd_index_list *list)
{
	bool succeeded = true;
	pd_vec_each(probe, &set->probes) {
		if (probe == set->probes.items || probe[-1].address != probe->address)
			succeeded &= pd_index_symbols_around(view->index, probe->address, list);
	}
	for (size_t i = 0; i < view->probes.records.count; i++) {
		const uint32_t entry = view->records.symbol_entries[i];
		succeeded &= entry == PD_NONE
				     ? pd_index_symbols_named(
					       view->index, view->probes.records.items[i].key, list)
				     : pd_vec_push(list, (struct pd_keyed){ entry, 0 });
	}
	return succeeded;
}

static struct pd_error *load_symbols(struct pd_view *view, const struct pd_probe_set *set)
{
	struct pd_probes *probes = &view->probes;
	if (set->probes.count + probes->records.count > MAX_SYMBOL_SEARCHES) {
		PD_TRY(pd_binary_symbols(view->binary, &probes->symbols));
	} else {
		PD_FREE_VEC struct pd_index_list list = { 0 };
		if (!list_symbols(view, set, &list))
			return pd_no_memory();
		PD_TRY(load_listed(view, &list, &view->some_symbols));
		probes->symbols = view->some_symbols;
	}
	for (size_t i = 0; i < probes->records.count; i++)
		probes->places[i].symbol =
			pd_symbol_of_entry(probes->symbols, view->records.symbol_entries[i]);
	return NULL;
}

static struct pd_error *select_by_index(struct pd_view *view, struct pd_selection selection,
					bool needs_symbols, struct pd_probe_set *set)
{
	drop_excerpts(view);
	PD_TRY(pd_index_records_in(view->index, selection.ranges, selection.count, &view->records));
	if (has_failed(view))
		return NULL;
	adopt_records(view);
	PD_TRY(pd_probe_set_select(set, &view->probes, selection));
	PD_TRY(load_names(view, set));
	return needs_symbols ? load_symbols(view, set) : NULL;
}

struct pd_error *pd_view_select(struct pd_view *view, struct pd_selection selection,
				bool needs_symbols, struct pd_probe_set *set)
{
	if (view->index)
		PD_TRY(blame_index(view, select_by_index(view, selection, needs_symbols, set)));
	if (has_failed(view))
		PD_TRY(pd_view_make_whole(view));
	return view->index ? NULL : pd_probe_set_select(set, &view->probes, selection);
}

static struct pd_error *cover_by_index(struct pd_view *view, const struct pd_filter *filter)
{
	drop_excerpts(view);
	PD_TRY(pd_index_records_of(view->index, filter, &view->records));
	if (has_failed(view) || !view->records.probes)
		return NULL;
	adopt_records(view);
	PD_SCOPED(pd_probe_set) set = { 0 };
	for (size_t i = 0; i < view->probes.records.count; i++)
		PD_TRY(pd_probe_set_decode(&set, &view->probes, i));
	PD_TRY(load_names(view, &set));
	return load_symbols(view, &set);
}

struct pd_error *pd_view_cover(struct pd_view *view, const struct pd_filter *filter)
{
	if (view->index && filter)
		PD_TRY(blame_index(view, cover_by_index(view, filter)));
	return view->index && (has_failed(view) || !view->records.probes) ? pd_view_make_whole(view)
									  : NULL;
}

static struct pd_error *
find_symbols(struct pd_view *view,
	     bool (*search)(struct pd_index *, uint64_t, struct pd_index_list *), uint64_t key,
	     struct pd_symbols **owner, const struct pd_symbols **ret)
{
	if (view->index && view->symbol_searches++ < MAX_SYMBOL_SEARCHES) {
		PD_FREE_VEC struct pd_index_list list = { 0 };
		PD_TRY(search(view->index, key, &list) ? load_listed(view, &list, owner)
						       : pd_no_memory());
		*ret = *owner;
		if (!has_failed(view))
			return NULL;
		PD_TRY(pd_view_make_whole(view));
	}
	return pd_binary_symbols(view->binary, ret);
}

struct pd_error *pd_view_symbols_around(struct pd_view *view, uint64_t address,
					const struct pd_symbols **ret)
{
	return find_symbols(view, pd_index_symbols_around, address, &view->around, ret);
}

struct pd_error *pd_view_symbols_named(struct pd_view *view, uint64_t guid,
				       const struct pd_symbols **ret)
{
	return find_symbols(view, pd_index_symbols_named, guid, &view->named, ret);
}

struct pd_error *pd_binary_names_function(struct pd_binary *binary, uint64_t guid, bool *ret)
{
	struct pd_index *index;
	PD_TRY(pd_binary_index(binary, &index));
	if (index) {
		PD_FREE_VEC struct pd_index_list list = { 0 };
		if (!pd_index_descriptors_of(index, guid, &list) ||
		    (!list.count && !pd_index_symbols_named(index, guid, &list)))
			return pd_no_memory();
		*ret = list.count;
		if (!index->failure)
			return NULL;
	}
	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(binary, &symbols));
	*ret = pd_symbol_named(symbols, guid) || pd_descriptor_of(pd_binary_names(binary), guid);
	return NULL;
}
