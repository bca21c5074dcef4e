/*
 * Unclaimed code is of two kinds. A function that was renamed has a symbol on which no record was
 * placed. One whose symbol was removed lies in a gap between symbols, perhaps among others, so the
 * gap is decoded to find where a function can start: after each jump, return, call or padding.
 *
 * What the file explains otherwise is left out: the C runtime, the linker's stubs, the body of an
 * overridden weak function, and code that a descriptor or DWARF shows to be under its own name.
 */
#include "probes/place/unclaimed_code.h"

#include "base/bounds.h"
#include "base/numbering.h"
#include "object/names/guid.h"
#include "probes/place/code_fit.h"

struct search {
	const struct pd_probes *probes;
	struct pd_place_evidence evidence;
	bool lacks_symbols;
	struct pd_unclaimed_code *found;

	struct pd_u64map claimed; /* the addresses of the functions that have a placed record */
	struct pd_ranges renamed, gaps;
	struct pd_dwarf *dwarf;
	bool *is_probed_unit;
	struct pd_probe_set set;
	uint64_t work; /* instructions decoded */
};

static void search_deinit(struct search *search)
{
	pd_u64map_deinit(&search->claimed);
	pd_vec_free(&search->renamed);
	pd_vec_free(&search->gaps);
	free(search->is_probed_unit);
	pd_probe_set_deinit(&search->set);
}

void pd_unclaimed_code_deinit(struct pd_unclaimed_code *code)
{
	pd_vec_free(&code->starts);
	pd_vec_free(&code->bodies);
}

/* What the C runtime and the linker add to every program. */
static bool is_runtime_function(struct pd_bytes name)
{
	static const char *const names[] = { "_start",
					     "_dl_relocate_static_pie",
					     "call_weak_fn",
					     "deregister_tm_clones",
					     "register_tm_clones",
					     "__do_global_dtors_aux",
					     "frame_dummy",
					     "__do_init",
					     "__do_fini",
					     "atexit",
					     "__stack_chk_fail_local" };
	for (size_t i = 0; i < PD_COUNT(names); i++) {
		if (pd_bytes_is(name, names[i]))
			return true;
	}
	return pd_bytes_starts(name, "__libc_") || pd_bytes_starts(name, "__x86.get_pc_thunk");
}

static bool can_hold_functions(const struct pd_elf_section *section)
{
	return pd_elf_is_code(section) && section->size && !pd_is_plt_section(section) &&
	       strcmp(section->name, ".init") != 0 && strcmp(section->name, ".fini") != 0;
}

static bool has_descriptor(const struct search *search, uint64_t guid)
{
	return search->evidence.descriptors && pd_descriptor_of(search->evidence.descriptors, guid);
}

/* Where the function of a placed record starts, as far as the symbols tell. */
static uint64_t start_of(const struct pd_probes *probes, size_t record)
{
	const struct pd_place *place = &probes->places[record];
	if (place->is_relative)
		return place->base;
	const uint64_t address = place->base + (uint64_t)probes->records.items[record].low;
	const struct pd_symbol *symbol = pd_symbol_at(probes->symbols, address);
	return symbol ? symbol->address : address;
}

static bool is_placed(const struct pd_probes *probes, size_t record)
{
	return probes->records.items[record].probes &&
	       pd_record_placement(probes, record) != PD_UNRESOLVED;
}

/*
 * A symbol with a descriptor is under its own name. But if symbols are missing, it can share its
 * code with a function that the linker folded into it and that has lost its own.
 */
static struct pd_error *find_renamed(struct search *search)
{
	const struct pd_probes *probes = search->probes;
	for (size_t i = 0; i < probes->records.count; i++) {
		if (is_placed(probes, i) &&
		    pd_u64map_number(&search->claimed, start_of(probes, i)) == PD_NONE)
			return pd_no_memory();
	}
	pd_vec_each(symbol, &probes->symbols->list) {
		const uint64_t end = symbol->address + symbol->size;
		if (end <= symbol->address || symbol->type != STT_FUNC ||
		    pd_u64map_get(&search->claimed, symbol->address) != PD_NONE ||
		    (!search->lacks_symbols && has_descriptor(search, symbol->guid)) ||
		    is_runtime_function(symbol->name) ||
		    !can_hold_functions(&probes->symbols->elf->sections.items[symbol->section]))
			continue;
		if (!pd_vec_push(&search->renamed, (struct pd_range){ symbol->address, end - 1 }))
			return pd_no_memory();
	}
	return NULL;
}

/* The gaps between symbols, and the sections that have no symbol at all. */
static struct pd_error *find_gaps(struct search *search)
{
	const struct pd_symbols *symbols = search->probes->symbols;
	const struct pd_elf *elf = symbols->elf;
	PD_FREE_VEC struct pd_ranges gaps = { 0 };
	PD_FREE bool *has_symbol = pd_alloc_array(elf->sections.count, sizeof(bool));
	if (!has_symbol)
		return pd_no_memory();
	PD_TRY(pd_gaps_find(search->evidence.code, symbols, NULL, &gaps));
	pd_vec_each(symbol, &symbols->list)
		has_symbol[symbol->section] = true;
	pd_vec_each(section, &elf->sections) {
		const uint64_t end = section->address + section->size;
		if (!has_symbol[section->index] && can_hold_functions(section) &&
		    end > section->address &&
		    !pd_vec_push(&gaps, (struct pd_range){ section->address, end - 1 }))
			return pd_no_memory();
	}
	pd_vec_each(gap, &gaps) {
		/* A symbol without a size reaches up to the next. */
		const struct pd_symbol *sizeless = pd_symbol_at(symbols, gap->first);
		if ((sizeless && is_runtime_function(sizeless->name)) ||
		    !can_hold_functions(pd_elf_section_at(elf, gap->first)))
			continue;
		search->found->largest_gap =
			PD_MAX(search->found->largest_gap, gap->last - gap->first + 1);
		if (!pd_vec_push(&search->gaps, *gap))
			return pd_no_memory();
	}
	return NULL;
}

static struct pd_error *read_dwarf(struct search *search)
{
	const struct pd_probes *probes = search->probes;
	PD_FREE_VEC struct pd_ranges all = { 0 };
	for (size_t i = 0; i < search->renamed.count + search->gaps.count; i++) {
		if (!pd_vec_push(&all, i < search->gaps.count
					       ? search->gaps.items[i]
					       : search->renamed.items[i - search->gaps.count]))
			return pd_no_memory();
	}
	PD_TRY(pd_ranges_merge(&all));
	PD_TRY(pd_bodies_find(search->evidence.dwarf, &all, &search->found->bodies));
	PD_TRY(pd_lazy_dwarf_get(search->evidence.dwarf, &search->dwarf));
	search->is_probed_unit = pd_alloc_array(pd_dwarf_unit_count(search->dwarf), sizeof(bool));
	if (!search->is_probed_unit)
		return pd_no_memory();
	bool has_some = false, lacks_some = pd_dwarf_is_damaged(search->dwarf);
	for (size_t i = 0; i < probes->records.count; i++) {
		if (!is_placed(probes, i))
			continue;
		const uint64_t start = start_of(probes, i);
		const uint32_t unit = pd_dwarf_unit_at(search->dwarf, start);
		if (unit != PD_NONE) {
			has_some = search->is_probed_unit[unit] = true;
		} else if (!lacks_some) {
			const struct pd_symbol *symbol = pd_symbol_at(probes->symbols, start);
			lacks_some = symbol && symbol->size && !pd_is_compiler_helper(symbol->name);
		}
	}
	search->found->is_all_in_dwarf = has_some && !lacks_some;
	return NULL;
}

/*
 * Lists a start unless DWARF says whose code it is: that of its own symbol, or of a function with a
 * descriptor, which `bodies` then has.
 */
static struct pd_error *add_start(struct search *search, struct pd_range code,
				  const struct pd_symbol *symbol)
{
	const struct pd_frames frames = pd_dwarf_frames(search->dwarf, code.first);
	const struct pd_bytes name =
		frames.count ? frames.items[0].function->name : (struct pd_bytes){ 0 };
	if (name.size) {
		const uint64_t guid = pd_guid(name);
		const bool may_be_folded =
			symbol && search->lacks_symbols && has_descriptor(search, guid);
		if (!may_be_folded &&
		    (has_descriptor(search, guid) ||
		     (symbol && pd_symbol_belongs_to(search->probes->symbols, symbol, guid))))
			return NULL;
	}
	const uint32_t unit = pd_dwarf_unit_at(search->dwarf, code.first);
	const struct pd_unclaimed_start start = {
		.address = code.first,
		.room = code.last - code.first + 1,
		.is_in_unit = unit != PD_NONE,
		.is_in_probed_unit = unit != PD_NONE && search->is_probed_unit[unit],
	};
	return pd_vec_push(&search->found->starts, start) ? NULL : pd_no_memory();
}

/*
 * If an overridden weak function fits at the start of `code`, this gives the offset after its last
 * probe, and otherwise 0. That holds only while no symbol is missing.
 */
static struct pd_error *overridden_bytes(struct search *search, struct pd_range code, uint64_t *ret)
{
	const struct pd_probes *probes = search->probes;
	*ret = 0;
	if (search->lacks_symbols || !probes->totals.by_reason[PD_OVERRIDDEN])
		return NULL;
	pd_vec_each(record, &probes->unplaced) {
		if (search->work++ > PD_MAX_DEAD_COMPARISONS)
			break;
		if (probes->places[*record].reason != PD_OVERRIDDEN)
			continue;
		PD_TRY(pd_record_offsets(probes, *record, &search->set));
		if (pd_probes_can_start_at(search->evidence.code, code, &search->set,
					   &search->work))
			*ret = PD_MAX(*ret, (uint64_t)probes->records.items[*record].high + 1);
	}
	return NULL;
}

static struct pd_error *add_starts_in_gap(struct search *search, struct pd_range gap)
{
	struct pd_arch arch;
	const struct pd_elf *elf = search->evidence.code;
	if (!pd_arch_init(&arch, elf->header.e_machine) || !pd_code_at(elf, gap.first).size)
		return add_start(search, gap, NULL);
	const struct pd_code code = pd_code_in(&arch, elf, gap.first, gap.last - gap.first + 1);
	bool can_start = true, is_first = true;
	for (uint64_t at = 0, taken = 0; at < code.bytes.size;) {
		if (search->work++ > PD_MAX_DEAD_COMPARISONS) {
			search->found->has_more_starts = true;
			break;
		}
		/* Zeros as padding would put the decoder out of step. */
		if (can_start && pd_arch_is_x86(&arch) && !code.bytes.data[at]) {
			at++;
			continue;
		}
		const struct pd_instruction instruction = pd_code_decode(code, gap.first + at);
		const struct pd_range rest = { instruction.address, gap.last };
		/* A function that starts with a no-op, to be patched, is aligned. */
		const bool is_padding = (instruction.is_nop || instruction.halts) &&
					instruction.address % PD_FUNCTION_ALIGNMENT;
		if (is_first && !is_padding) {
			PD_TRY(overridden_bytes(search, rest, &taken));
			taken += at;
			is_first = false;
		}
		if (can_start && !is_padding && at >= taken)
			PD_TRY(add_start(search, rest, NULL));
		/* On AArch64 padding is not recognised, so every instruction can be a start. */
		can_start = !pd_arch_is_x86(&arch) || instruction.is_nop || instruction.halts ||
			    instruction.kind == PD_INSN_INVALID || pd_is_call(instruction.kind) ||
			    !pd_falls_through(instruction.kind);
		at += instruction.size;
	}
	return NULL;
}

struct pd_error *pd_unclaimed_code_find(const struct pd_probes *probes,
					struct pd_place_evidence evidence, bool lacks_symbols,
					struct pd_unclaimed_code *ret)
{
	PD_SCOPED(search) search = {
		.probes = probes, .evidence = evidence, .lacks_symbols = lacks_symbols, .found = ret
	};
	PD_TRY(find_renamed(&search));
	PD_TRY(find_gaps(&search));
	if (!search.renamed.count && !search.gaps.count)
		return NULL;
	PD_TRY(read_dwarf(&search));
	pd_vec_each(code, &search.renamed)
		PD_TRY(add_start(&search, *code, pd_symbol_at(probes->symbols, code->first)));
	pd_vec_each(gap, &search.gaps)
		PD_TRY(add_starts_in_gap(&search, *gap));
	return pd_dwarf_failure(search.dwarf);
}
