/*
 * Tells which unresolved records are harmless. A record without a symbol is either dead, because
 * the linker removed its function, or live, because the function was only renamed or stripped of
 * its symbol. Edits, profiles, warnings and --verify all take the answer from here.
 *
 * A record is live unless the file shows that its function is nowhere. The function would have to
 * be in unclaimed code (unclaimed_code.h), or have been folded into an identical one. So it is live
 * if DWARF has unclaimed code under its name, if its probes fit unclaimed code of which DWARF says
 * nothing, or if a placed record has the same shape and a name may be missing there.
 *
 * For example, gold keeps the record of an unused function `f` after --gc-sections. Every byte of
 * code then belongs to the C runtime or to a function with a record, so `f` is dead. After
 * `strip -x`, a static `g` has no symbol either, but its probes fit the gap that it leaves.
 */
#include "base/bounds.h"
#include "base/numbering.h"
#include "probes/place/code_fit.h"
#include "probes/place/resolver.h"
#include "probes/place/unclaimed_code.h"

struct finder {
	const struct pd_probes *probes;
	struct pd_place_evidence evidence;
	bool lacks_symbols;
	/* The toolchain keeps the records of code that it removes or folds. */
	bool keeps_dead_records;
	struct pd_unclaimed_code unclaimed;
	/*
	 * The shapes (see shape_of) of the placed records whose code may be another function's too.
	 */
	struct pd_u64map shared_shapes;
	struct pd_probe_set set;
	uint64_t work;
};

static void finder_deinit(struct finder *finder)
{
	pd_unclaimed_code_deinit(&finder->unclaimed);
	pd_u64map_deinit(&finder->shared_shapes);
	pd_probe_set_deinit(&finder->set);
}

/*
 * The C runtime's start-up code, which .init_array shows, has local functions. Every mode of strip
 * that removes symbols removes those: the one in .init, or all.
 */
bool pd_symbols_are_incomplete(const struct pd_symbols *symbols)
{
	if (symbols->is_stripped)
		return true;
	if (symbols->elf->is_object || !pd_elf_find(symbols->elf, ".init_array", NULL))
		return false;
	const struct pd_elf_section *init = pd_elf_find(symbols->elf, ".init", NULL);
	bool has_local = false, has_init = !init || !init->size;
	pd_vec_each(symbol, &symbols->list) {
		has_local |= symbol->binding == STB_LOCAL && symbol->visibility == STV_DEFAULT;
		/* BOLT can move it to another section. */
		has_init |= (init && symbol->section == init->index) ||
			    pd_bytes_is(symbol->name, "_init");
	}
	return !has_local || !has_init;
}

/*
 * A hash of a record's calls and of its first and last offset. Functions with the same code have
 * records that agree in these.
 */
static uint64_t shape_of(const struct pd_record *record)
{
	return pd_hash_mix(pd_pair(record->direct_calls, record->indirect_calls)) +
	       pd_pair((uint32_t)record->low, (uint32_t)record->high);
}

/*
 * Whether the symbol has an alias that may be the new name of a function folded into it. Mangled
 * ones are the compiler's, for constructors and destructors.
 */
static bool has_unknown_alias(const struct finder *finder, const struct pd_symbol *symbol)
{
	const struct pd_symbols *symbols = finder->probes->symbols;
	const struct pd_descriptors *descriptors = finder->evidence.descriptors;
	size_t position = pd_vec_count_below(&symbols->by_address, symbol->address), tried = 0;
	for (const struct pd_symbol *alias;
	     (alias = pd_next_alias(symbols, symbol->address, &position));) {
		if (tried++ == PD_MAX_ALIASES_SEARCHED)
			break;
		if (alias != symbol && alias->size && !alias->has_version &&
		    !(descriptors && pd_descriptor_of(descriptors, alias->guid)) &&
		    !pd_has_suffix(alias->name) && !pd_bytes_starts(alias->name, "_Z"))
			return true;
	}
	return false;
}

static struct pd_error *find_shared_shapes(struct finder *finder)
{
	const struct pd_probes *probes = finder->probes;
	for (size_t i = 0; finder->keeps_dead_records && i < probes->records.count; i++) {
		const struct pd_symbol *symbol =
			pd_symbol_number(probes->symbols, probes->places[i].symbol);
		if (symbol && pd_record_placement(probes, i) != PD_UNRESOLVED &&
		    (finder->lacks_symbols || has_unknown_alias(finder, symbol)) &&
		    pd_u64map_number(&finder->shared_shapes, shape_of(&probes->records.items[i])) ==
			    PD_NONE)
			return pd_no_memory();
	}
	return NULL;
}

/* Of the unclaimed functions that DWARF has under a name, how many have no symbol or a new one. */
struct bodies_left {
	size_t nameless, renamed;
};

static struct bodies_left count_bodies(const struct finder *finder, uint64_t guid)
{
	const struct pd_bodies *bodies = &finder->unclaimed.bodies;
	struct bodies_left left = { 0 };
	for (size_t i = pd_vec_count_below(bodies, guid);
	     i < bodies->count && bodies->items[i].guid == guid &&
	     left.nameless + left.renamed < PD_MAX_DEAD_BODIES;
	     i++) {
		const bool has_symbol =
			pd_symbol_at(finder->probes->symbols, bodies->items[i].address);
		left.nameless += !has_symbol;
		left.renamed += has_symbol;
	}
	return left;
}

/*
 * Whether DWARF has code of this name that can run. If no symbol is missing and fewer nameless
 * bodies are left than functions were compiled, they are overridden weak functions whose
 * replacement --gc-sections removed.
 */
static bool has_live_body(const struct finder *finder, uint64_t guid)
{
	const struct bodies_left left = count_bodies(finder, guid);
	const struct pd_descriptors *descriptors = finder->evidence.descriptors;
	return left.renamed || left.nameless == PD_MAX_DEAD_BODIES ||
	       (left.nameless && (finder->lacks_symbols || !descriptors ||
				  left.nameless >= pd_functions_compiled(descriptors, guid)));
}

/*
 * Whether the record's function can be at `start`, for all that DWARF says. If all probed code has
 * DWARF, so has a function with call probes. If the symbols seem complete too, and dead records are
 * to be expected, then objects that have no probed function are taken to have been built without
 * probes. That keeps a static library from being searched for each function that the linker
 * removed.
 */
static bool dwarf_allows(const struct finder *finder, const struct pd_record *record,
			 const struct pd_unclaimed_start *start)
{
	if (!finder->unclaimed.is_all_in_dwarf || start->is_in_probed_unit)
		return true;
	if (!start->is_in_unit && pd_record_has_calls(record))
		return false;
	return finder->lacks_symbols || !finder->keeps_dead_records;
}

/*
 * Whether the record's probes fit anywhere in unclaimed code. If that takes too much work to find
 * out, the answer is yes.
 */
static struct pd_error *fits_unclaimed_code(struct finder *finder, uint32_t number, bool *ret)
{
	const struct pd_unclaimed_code *unclaimed = &finder->unclaimed;
	const struct pd_record *record = &finder->probes->records.items[number];
	*ret = unclaimed->has_more_starts || record->has_absolute;
	if (!*ret && unclaimed->starts.count)
		PD_TRY(pd_record_offsets(finder->probes, number, &finder->set));
	for (size_t i = 0; !*ret && i < unclaimed->starts.count; i++) {
		const struct pd_unclaimed_start *start = &unclaimed->starts.items[i];
		const struct pd_range code = { start->address, start->address + start->room - 1 };
		*ret = finder->work++ > PD_MAX_DEAD_COMPARISONS ||
		       (dwarf_allows(finder, record, start) &&
			pd_probes_can_start_at(finder->evidence.code, code, &finder->set,
					       &finder->work));
	}
	return NULL;
}

/* Whether the record's function may be in the file under no name, or under another. */
static struct pd_error *may_be_elsewhere(struct finder *finder, uint32_t number, bool *ret)
{
	const struct pd_record *record = &finder->probes->records.items[number];
	/* DWARF knows a clone, or a function that ThinLTO promoted, by the record's own name. */
	*ret = has_live_body(finder, record->key) || has_live_body(finder, record->guid) ||
	       pd_u64map_get(&finder->shared_shapes, shape_of(record)) != PD_NONE;
	return *ret ? NULL : fits_unclaimed_code(finder, number, ret);
}

/* The records for which the code must be searched. The others are settled by their reason. */
static bool needs_search(const struct finder *finder, enum pd_reason reason)
{
	if (finder->probes->symbols->is_stripped)
		return false;
	/*
	 * If symbols are missing, and the linker drops a record together with its code, then the
	 * code of this one must still be there.
	 */
	if (reason == PD_NO_SYMBOL)
		return !finder->lacks_symbols || finder->keeps_dead_records;
	/*
	 * A record whose name went to another function may belong to a static function that has
	 * lost its symbol.
	 */
	if (reason == PD_OVERRIDDEN)
		return finder->lacks_symbols;
	return reason == PD_TOO_LARGE && !finder->lacks_symbols;
}

static struct pd_error *is_live(struct finder *finder, uint32_t number, bool *ret)
{
	const struct pd_record *record = &finder->probes->records.items[number];
	const enum pd_reason reason = finder->probes->places[number].reason;
	if (!needs_search(finder, reason))
		*ret = reason != PD_DISCARDED && (reason != PD_OVERRIDDEN || finder->lacks_symbols);
	/* It is dead if it is of an overridden weak function, whose code stays without a symbol. */
	else if (reason == PD_TOO_LARGE)
		*ret = !count_bodies(finder, record->key).nameless &&
		       pd_record_min_size(record) > finder->unclaimed.largest_gap;
	else
		return may_be_elsewhere(finder, number, ret);
	return NULL;
}

struct pd_error *pd_dead_records_find(const struct pd_probes *probes,
				      struct pd_place_evidence evidence,
				      struct pd_dead_records *ret)
{
	PD_FREE uint8_t *is_dead = pd_alloc_array(probes->records.count, 1);
	if (!is_dead)
		return pd_no_memory();
	const struct pd_producer producer = pd_producer_of(probes->elf);
	PD_SCOPED(finder) finder = {
		.probes = probes,
		.evidence = evidence,
		.lacks_symbols =
			probes->totals.unresolved && pd_symbols_are_incomplete(probes->symbols),
		.keeps_dead_records = producer.ignores_link_order ||
				      !pd_every_clang_has(&producer, PD_CLANG_LINK_ORDER),
	};
	bool searches = false;
	for (enum pd_reason reason = PD_NO_SYMBOL; reason < PD_REASON_COUNT; reason++)
		searches |= probes->totals.by_reason[reason] && needs_search(&finder, reason);
	if (searches) {
		PD_TRY(pd_unclaimed_code_find(probes, evidence, finder.lacks_symbols,
					      &finder.unclaimed));
		PD_TRY(find_shared_shapes(&finder));
	}
	memset(ret->by_reason, 0, sizeof(ret->by_reason));
	pd_vec_each(record, &probes->unplaced) {
		bool lives;
		PD_TRY(is_live(&finder, *record, &lives));
		is_dead[*record] = !lives;
		ret->by_reason[probes->places[*record].reason] += !lives;
	}
	ret->is_dead = PD_TAKE(is_dead);
	return NULL;
}
