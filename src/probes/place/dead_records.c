/* Tells whether an unplaced record belongs to code that the linker discarded. */
#include "object/names/guid.h"
#include "probes/place/code_fit.h"
#include "probes/place/pairing.h"
#include "probes/place/place.h"
#include "probes/place/resolver.h"
#include "probes/records/spans.h"

/* Past this many comparisons, a record without a symbol is taken for one of a renamed function. */
#define MAX_COMPARISONS (1u << 20)
#define MAX_BODIES 64

struct finder {
	const struct pd_probes *probes;
	struct pd_place_evidence evidence;
	struct pd_producer producer;
	struct pd_bodies bodies;
	struct pd_ranges gaps;
	uint64_t largest_gap;
	uint8_t *is_probed; /* for each symbol */
	uint8_t *is_dead;
	struct pd_probe_set set;
	struct pd_code_shape shape;
	struct pd_record_list found;
};

static void finder_deinit(struct finder *finder)
{
	pd_vec_free(&finder->bodies);
	pd_vec_free(&finder->gaps);
	free(finder->is_probed);
	free(finder->is_dead);
	pd_probe_set_deinit(&finder->set);
	pd_code_shape_deinit(&finder->shape);
	pd_vec_free(&finder->found);
}

/* The C runtime's start-up code always has local functions, until `strip -x` takes them. */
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

/* `mold -r` can leave the DWARF of discarded code on another function, which has its own name. */
static bool is_renamed_to(const struct finder *finder, uint64_t key, const struct pd_symbol *symbol)
{
	const struct pd_descriptors *descriptors = finder->evidence.descriptors;
	return symbol->guid != key && pd_guid(pd_fragment_parent(symbol->name)) != key &&
	       !(descriptors && pd_descriptor_of(descriptors, symbol->guid));
}

/* The code that DWARF has under a name and that no symbol of that name is on. */
struct bodies_left {
	size_t nameless, renamed;
};

static struct bodies_left count_bodies(const struct finder *finder, uint64_t key)
{
	const struct pd_bodies *bodies = &finder->bodies;
	struct bodies_left left = { 0 };
	for (size_t i = pd_vec_count_below(bodies, key);
	     i < bodies->count && bodies->items[i].guid == key &&
	     left.nameless + left.renamed < MAX_BODIES;
	     i++) {
		const struct pd_symbol *symbol =
			pd_symbol_at(finder->probes->symbols, bodies->items[i].address);
		left.nameless += !symbol;
		left.renamed += symbol && is_renamed_to(finder, key, symbol);
	}
	return left;
}

/* If fewer are left than were compiled, they are weak ones whose winner was collected. */
static bool has_live_body(const struct finder *finder, uint64_t key)
{
	const struct bodies_left left = count_bodies(finder, key);
	const struct pd_descriptors *descriptors = finder->evidence.descriptors;
	return left.renamed || left.nameless == MAX_BODIES ||
	       (left.nameless &&
		(!descriptors || left.nameless >= pd_functions_compiled(descriptors, key)));
}

static struct pd_error *has_probes(struct finder *finder, struct pd_range range, bool *ret)
{
	finder->found.count = 0;
	PD_TRY(pd_spans_find(finder->probes, &range, 1, &finder->found));
	*ret = finder->found.count;
	return NULL;
}

static struct pd_error *read_evidence(struct finder *finder)
{
	const struct pd_symbols *symbols = finder->probes->symbols;
	finder->is_probed = pd_alloc_array(symbols->list.count, 1);
	if (!finder->is_probed)
		return pd_no_memory();
	struct pd_range all = { 0, UINT64_MAX };
	PD_TRY(pd_bodies_find(finder->evidence.dwarf, &(struct pd_ranges){ &all, 1, 1 },
			      &finder->bodies));
	memset(finder->is_probed, true, symbols->list.count);
	PD_TRY(pd_gaps_find(finder->evidence.code, symbols, finder->is_probed, &finder->gaps));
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

/* Takes back the verdict on each record without a symbol that this code could be the home of. */
static struct pd_error *revive_fitting(struct finder *finder, struct pd_range code,
				       uint64_t *comparisons)
{
	const struct pd_probes *probes = finder->probes;
	struct pd_dwarf *dwarf;
	bool is_probed;
	PD_TRY(pd_lazy_dwarf_get(finder->evidence.dwarf, &dwarf));
	PD_TRY(has_probes(finder, code, &is_probed));
	if (is_probed || pd_dwarf_unit_at(dwarf, code.first) != PD_NONE ||
	    *comparisons > MAX_COMPARISONS)
		return NULL;
	PD_TRY(pd_code_shape_read(&finder->shape, finder->evidence.code, NULL, code.first,
				  code.last - code.first + 1));
	*comparisons += probes->unplaced.count + finder->shape.size / 64;
	pd_vec_each(record, &probes->unplaced) {
		const struct pd_record *counts = &probes->records.items[*record];
		if (probes->places[*record].reason != PD_NO_SYMBOL || !finder->is_dead[*record] ||
		    counts->guid != counts->key || pd_record_need(counts) > finder->shape.size)
			continue;
		/* Only code with debug information has calls or inlined records. */
		if ((counts->direct_calls || counts->indirect_calls || counts->nodes > 1) &&
		    pd_dwarf_unit_count(dwarf))
			continue;
		pd_probe_set_clear(&finder->set);
		PD_TRY(pd_probe_set_decode(&finder->set, probes, *record));
		*comparisons += counts->probes / 16;
		finder->is_dead[*record] =
			pd_code_mismatches(&finder->shape, finder->set.probes.items,
					   finder->set.probes.count) == PD_IMPOSSIBLE;
	}
	return NULL;
}

/*
 * This linker drops a record with its code, unless `ld -r` has joined it to others. So where DWARF
 * is silent, a record is dead only if it fits no code that lacks probes.
 */
static struct pd_error *revive_renamed(struct finder *finder)
{
	const struct pd_probes *probes = finder->probes;
	const uint64_t *by_reason = probes->totals.by_reason;
	uint64_t comparisons = 0;
	pd_vec_each(symbol, &probes->symbols->list) {
		if (!is_start_up_code(symbol) && symbol->address + symbol->size > symbol->address)
			PD_TRY(revive_fitting(
				finder,
				(struct pd_range){ symbol->address,
						   symbol->address + symbol->size - 1 },
				&comparisons));
	}
	/* Overridden functions account for gaps too. */
	if (probes->totals.unresolved == by_reason[PD_NO_SYMBOL]) {
		pd_vec_each(gap, &finder->gaps)
			PD_TRY(revive_fitting(finder, *gap, &comparisons));
	}
	pd_vec_each(record, &probes->unplaced) {
		if (comparisons > MAX_COMPARISONS && probes->places[*record].reason == PD_NO_SYMBOL)
			finder->is_dead[*record] = false;
	}
	return NULL;
}

static bool seems_dead(const struct finder *finder, uint32_t number, bool has_all_symbols)
{
	const struct pd_record *record = &finder->probes->records.items[number];
	switch ((enum pd_reason)finder->probes->places[number].reason) {
	case PD_NO_SYMBOL:
		return has_all_symbols && !has_live_body(finder, record->key);
	/* A weak function that one without probes replaced: its code is still there. */
	case PD_TOO_LARGE:
		return count_bodies(finder, record->key).nameless ||
		       (has_all_symbols && pd_record_need(record) <= finder->largest_gap);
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
				     .producer = pd_producer_of(probes->elf),
				     .is_dead = pd_alloc_array(probes->records.count, 1) };
	if (!finder.is_dead)
		return pd_no_memory();
	const bool has_all_symbols = !lost_symbols(probes->symbols);
	const bool may_be_collected = by_reason[PD_NO_SYMBOL] && has_all_symbols;
	if (may_be_collected || by_reason[PD_TOO_LARGE])
		PD_TRY(read_evidence(&finder));
	pd_vec_each(record, &probes->unplaced)
		finder.is_dead[*record] = seems_dead(&finder, *record, has_all_symbols);
	const bool keeps_dead_records = finder.producer.ignores_link_order ||
					!pd_every_clang_has(&finder.producer, PD_CLANG_LINK_ORDER);
	if (may_be_collected && (!keeps_dead_records || !probes->spans.count))
		PD_TRY(revive_renamed(&finder));
	ret->is_dead = PD_TAKE(finder.is_dead);
	return NULL;
}
