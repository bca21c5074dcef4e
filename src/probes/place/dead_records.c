/*
 * Tells which unresolved records are harmless. A record without a symbol is either dead, because
 * the linker removed its function, or live, because the function was only renamed or stripped of
 * its symbol. Samples of a live one would be lost, so profiles refuse such a file.
 *
 * A record is first taken for dead if the symbol table is complete and DWARF shows no code left
 * under its name. Then, where the linker would have dropped the record together with its code, it
 * is taken for live after all if it fits some code that has neither probes nor DWARF.
 */
#include "object/names/guid.h"
#include "probes/place/code_fit.h"
#include "probes/place/pairing.h"
#include "probes/place/place.h"
#include "probes/place/resolver.h"
#include "probes/records/spans.h"

struct finder {
	const struct pd_probes *probes;
	struct pd_place_evidence evidence;
	struct pd_bodies bodies; /* every function in DWARF */
	struct pd_ranges gaps;	 /* the code that no symbol covers */
	uint64_t largest_gap;
	uint64_t comparisons; /* a measure of the work done on fitting records to code */
	uint8_t *is_dead;     /* the result */
	struct pd_probe_set set;
	struct pd_code_shape shape;
	struct pd_record_list found;
};

static void finder_deinit(struct finder *finder)
{
	pd_vec_free(&finder->bodies);
	pd_vec_free(&finder->gaps);
	free(finder->is_dead);
	pd_probe_set_deinit(&finder->set);
	pd_code_shape_deinit(&finder->shape);
	pd_vec_free(&finder->found);
}

/*
 * Whether symbols were stripped. A program with the C runtime's start-up code, which .init_array
 * shows, always has local functions, so if it has none then `strip -x` removed them.
 */
static bool lost_symbols(const struct pd_symbols *symbols)
{
	if (symbols->is_stripped)
		return true;
	pd_vec_each(symbol, &symbols->list) {
		if (symbol->binding == STB_LOCAL)
			return false;
	}
	return pd_elf_find(symbols->elf, ".init_array", NULL);
}

/*
 * Whether `symbol`, whose code DWARF calls `key`, is that function under a new name. It is not if
 * it has a descriptor of its own: `mold -r` can leave the DWARF of removed code on another
 * function.
 */
static bool is_renamed_to(const struct finder *finder, uint64_t key, const struct pd_symbol *symbol)
{
	const struct pd_descriptors *descriptors = finder->evidence.descriptors;
	return symbol->guid != key && pd_guid(pd_fragment_parent(symbol->name)) != key &&
	       !(descriptors && pd_descriptor_of(descriptors, symbol->guid));
}

/*
 * Of the functions that DWARF has under a name, how many have no symbol, and how many a new name.
 */
struct bodies_left {
	size_t nameless, renamed;
};

static struct bodies_left count_bodies(const struct finder *finder, uint64_t key)
{
	const struct pd_bodies *bodies = &finder->bodies;
	struct bodies_left left = { 0 };
	for (size_t i = pd_vec_count_below(bodies, key);
	     i < bodies->count && bodies->items[i].guid == key &&
	     left.nameless + left.renamed < PD_MAX_DEAD_BODIES;
	     i++) {
		const struct pd_symbol *symbol =
			pd_symbol_at(finder->probes->symbols, bodies->items[i].address);
		left.nameless += !symbol;
		left.renamed += symbol && is_renamed_to(finder, key, symbol);
	}
	return left;
}

/*
 * Whether code of this name is left that can run. If fewer nameless bodies are left than functions
 * were compiled, they are overridden weak functions whose replacement --gc-sections removed.
 */
static bool has_live_body(const struct finder *finder, uint64_t key)
{
	const struct bodies_left left = count_bodies(finder, key);
	const struct pd_descriptors *descriptors = finder->evidence.descriptors;
	return left.renamed || left.nameless == PD_MAX_DEAD_BODIES ||
	       (left.nameless &&
		(!descriptors || left.nameless >= pd_functions_compiled(descriptors, key)));
}

static struct pd_error *read_evidence(struct finder *finder)
{
	struct pd_range all = { 0, UINT64_MAX };
	PD_TRY(pd_bodies_find(finder->evidence.dwarf, &(struct pd_ranges){ &all, 1, 1 },
			      &finder->bodies));
	PD_TRY(pd_gaps_find(finder->evidence.code, finder->probes->symbols, NULL, &finder->gaps));
	pd_vec_each(gap, &finder->gaps)
		finder->largest_gap = PD_MAX(finder->largest_gap, gap->last - gap->first + 1);
	return NULL;
}

static bool is_start_up_code(const struct pd_symbol *symbol)
{
	return !symbol->size || pd_bytes_is(symbol->name, "_start") ||
	       pd_bytes_is(symbol->name, "_dl_relocate_static_pie") ||
	       pd_bytes_starts(symbol->name, "__libc_");
}

/* If `code` has neither probes nor DWARF, marks each symbol-less record that fits it as live. */
static struct pd_error *revive_fitting(struct finder *finder, struct pd_range code)
{
	const struct pd_probes *probes = finder->probes;
	struct pd_dwarf *dwarf;
	PD_TRY(pd_lazy_dwarf_get(finder->evidence.dwarf, &dwarf));
	finder->found.count = 0;
	PD_TRY(pd_spans_find(probes, &code, 1, &finder->found));
	if (finder->found.count || pd_dwarf_unit_at(dwarf, code.first) != PD_NONE ||
	    finder->comparisons > PD_MAX_DEAD_COMPARISONS)
		return NULL;
	PD_TRY(pd_code_shape_read(&finder->shape, finder->evidence.code, NULL, code.first,
				  code.last - code.first + 1));
	finder->comparisons += probes->unplaced.count + finder->shape.size / 64;
	pd_vec_each(record, &probes->unplaced) {
		const struct pd_record *counts = &probes->records.items[*record];
		if (probes->places[*record].reason != PD_NO_SYMBOL || !finder->is_dead[*record] ||
		    counts->guid != counts->key || pd_record_min_size(counts) > finder->shape.size)
			continue;
		/* A record with calls was compiled with -g, so its code would have DWARF. */
		if (pd_record_has_calls(counts) && pd_dwarf_unit_count(dwarf))
			continue;
		pd_probe_set_clear(&finder->set);
		PD_TRY(pd_probe_set_decode(&finder->set, probes, *record));
		finder->comparisons += counts->probes / 16;
		finder->is_dead[*record] =
			pd_code_mismatches(&finder->shape, finder->set.probes.items,
					   finder->set.probes.count) == PD_IMPOSSIBLE;
	}
	return NULL;
}

/*
 * For a linker that drops a record together with its code, unless `ld -r` has joined it to others.
 * A record that is still there may then be of a renamed function, so it is tried on every function
 * and gap. If that takes too much work, all such records count as live.
 */
static struct pd_error *revive_renamed(struct finder *finder)
{
	const struct pd_probes *probes = finder->probes;
	pd_vec_each(symbol, &probes->symbols->list) {
		const uint64_t end = symbol->address + symbol->size;
		if (!is_start_up_code(symbol) && end > symbol->address)
			PD_TRY(revive_fitting(finder,
					      (struct pd_range){ symbol->address, end - 1 }));
	}
	/* With other kinds of unresolved records, a gap may just be an overridden function. */
	if (probes->totals.unresolved == probes->totals.by_reason[PD_NO_SYMBOL]) {
		pd_vec_each(gap, &finder->gaps)
			PD_TRY(revive_fitting(finder, *gap));
	}
	pd_vec_each(record, &probes->unplaced) {
		if (finder->comparisons > PD_MAX_DEAD_COMPARISONS &&
		    probes->places[*record].reason == PD_NO_SYMBOL)
			finder->is_dead[*record] = false;
	}
	return NULL;
}

/* The first judgement, from the record's reason and from DWARF. */
static bool seems_dead(const struct finder *finder, uint32_t number, bool has_all_symbols)
{
	const struct pd_record *record = &finder->probes->records.items[number];
	switch ((enum pd_reason)finder->probes->places[number].reason) {
	case PD_NO_SYMBOL:
		return has_all_symbols && !has_live_body(finder, record->key);
	/*
	 * It is dead if it is of an overridden weak function, whose code remains without a symbol.
	 */
	case PD_TOO_LARGE:
		return count_bodies(finder, record->key).nameless ||
		       (has_all_symbols && pd_record_min_size(record) <= finder->largest_gap);
	case PD_OVERRIDDEN:
	case PD_DISCARDED:
		return true;
	default:
		return false;
	}
}

struct pd_error *pd_dead_records_find(const struct pd_probes *probes,
				      struct pd_place_evidence evidence,
				      struct pd_dead_records *ret)
{
	const uint64_t *by_reason = probes->totals.by_reason;
	PD_SCOPED(finder) finder = { .probes = probes,
				     .evidence = evidence,
				     .is_dead = pd_alloc_array(probes->records.count, 1) };
	if (!finder.is_dead)
		return pd_no_memory();
	const bool has_all_symbols = !lost_symbols(probes->symbols);
	const bool may_be_collected = by_reason[PD_NO_SYMBOL] && has_all_symbols;
	if (may_be_collected || by_reason[PD_TOO_LARGE])
		PD_TRY(read_evidence(&finder));
	pd_vec_each(record, &probes->unplaced)
		finder.is_dead[*record] = seems_dead(&finder, *record, has_all_symbols);
	const struct pd_producer producer = pd_producer_of(probes->elf);
	const bool keeps_dead_records =
		producer.ignores_link_order || !pd_every_clang_has(&producer, PD_CLANG_LINK_ORDER);
	if (may_be_collected && (!keeps_dead_records || !probes->spans.count))
		PD_TRY(revive_renamed(&finder));
	ret->is_dead = PD_TAKE(finder.is_dead);
	return NULL;
}
