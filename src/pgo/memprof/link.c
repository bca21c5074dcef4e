/*
 * MemProf names a call by its source position, and not by its address. To find the instructions,
 * this goes through the calls in each profiled function of the binary, asks DWARF for each one's
 * inlined frames, and looks those up among the profile's sites.
 */
#include "pgo/memprof/link.h"

#include "base/numbering.h"
#include "object/dwarf/dwarf.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"
#include "probes/records/probe_set.h"

struct search {
	struct pd_memprof_link *link;
	struct pd_dwarf *dwarf;
	struct pd_arch arch;
	struct pd_u64map known; /* caches profiled_function(), plus 1, by the DWARF function's id */
};

static void search_deinit(struct search *search)
{
	pd_u64map_deinit(&search->known);
}

void pd_memprof_link_deinit(struct pd_memprof_link *link)
{
	free(link->sites);
	free(link->places);
	pd_vec_free(&link->calls);
	pd_vec_free(&link->callees);
	pd_vec_free(&link->entry_guids);
	pd_guid_names_deinit(&link->guid_names);
	pd_linkage_deinit(&link->linkage);
	pd_vec_free(&link->imports);
	pd_u64map_deinit(&link->import_by_guid);
	pd_u64map_deinit(&link->function_by_entry);
	pd_u64map_deinit(&link->call_by_address);
	pd_u64map_deinit(&link->callee_ids);
	pd_u64map_deinit(&link->callee_by_key);
	*link = (struct pd_memprof_link){ 0 };
}

struct pd_bytes pd_memprof_name(const struct pd_memprof_link *link, uint64_t guid)
{
	const struct pd_bytes name = pd_guid_names_get(&link->guid_names, guid);
	if (name.size)
		return name;
	const uint32_t import = pd_u64map_get(&link->import_by_guid, guid);
	if (import != PD_NONE)
		return link->imports.items[import];
	const uint32_t function = pd_memprof_find_function(link->memprof, guid);
	return function == PD_NONE ? name : link->memprof->functions.items[function].name;
}

struct pd_error *pd_memprof_identify(struct pd_memprof_link *link, const struct pd_symbol *symbol,
				     struct pd_bytes name, uint64_t *ret)
{
	const uint32_t index =
		symbol ? pd_u64map_get(&link->function_by_entry, symbol->address) : PD_NONE;
	*ret = index == PD_NONE ? 0 : link->entry_guids.items[index];
	if (symbol || !name.size)
		return NULL;
	*ret = pd_guid(pd_unpromoted_name(name));
	return pd_vec_find_or_add(&link->imports, &link->import_by_guid, *ret, name) == PD_NONE
		       ? pd_no_memory()
		       : NULL;
}

/** Records the function that starts at `address`, unless one is known there already. */
static struct pd_error *add_entry(struct pd_memprof_link *link, uint64_t address,
				  struct pd_bytes name)
{
	if (!name.size)
		return NULL;
	const uint32_t index = pd_u64map_number(&link->function_by_entry, address);
	if (index < link->entry_guids.count)
		return NULL;
	return index != PD_NONE &&
			       pd_vec_push(&link->entry_guids, pd_guid(pd_unpromoted_name(name)))
		       ? NULL
		       : pd_no_memory();
}

static struct pd_error *add_definition(void *link, const struct pd_definition *definition)
{
	return add_entry(link, definition->ranges[0].start, definition->function->name);
}

/* DWARF comes first: of a constructor's two symbols, it has the name that the profile has. */
static struct pd_error *find_entries(struct pd_memprof_link *link, struct pd_dwarf *dwarf)
{
	for (uint32_t unit = 0; unit < pd_dwarf_unit_count(dwarf); unit++)
		PD_TRY(pd_dwarf_each_definition(dwarf, unit, add_definition, link));
	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(link->binary, &symbols));
	/* The runtime's malloc and new have local aliases, which are not what the source calls. */
	for (int wants_local = 0; wants_local < 2; wants_local++) {
		pd_vec_each(symbol, &symbols->list) {
			if (symbol->type == STT_FUNC &&
			    (symbol->binding == STB_LOCAL) == wants_local)
				PD_TRY(add_entry(link, symbol->address, symbol->name));
		}
	}
	return NULL;
}

static uint32_t profiled_function(struct search *search, const struct pd_dwarf_function *function)
{
	uint32_t uncached = PD_NONE;
	uint32_t *slot = pd_u64map_at(&search->known, function->id);
	if (!slot)
		slot = &uncached;
	if (*slot == PD_NONE)
		*slot = 1 + pd_memprof_find_function(search->link->memprof,
						     pd_guid(pd_unpromoted_name(function->name)));
	return *slot - 1;
}

/** The site at `address`, or PD_NONE. The places met on the way get their source lines. */
static uint32_t site_at(struct search *search, uint64_t address)
{
	const struct pd_memprof *memprof = search->link->memprof;
	const struct pd_frames frames = pd_dwarf_frames(search->dwarf, address);
	uint32_t chain = PD_EMPTY_CHAIN;
	for (size_t i = frames.count; i--;) {
		const struct pd_frame *frame = &frames.items[i];
		const uint32_t place = pd_memprof_find_place(
			memprof, (struct pd_memprof_place){
					 .function = profiled_function(search, frame->function),
					 .line_offset = frame->line - frame->function->first_line,
					 .column = frame->column,
				 });
		if (place != PD_NONE)
			search->link->places[place] =
				(struct pd_linked_place){ frame->file, frame->line };
		chain = pd_memprof_follow(memprof, chain, place);
	}
	return pd_memprof_find_site(memprof, chain);
}

static struct pd_error *add_if_at_site(struct search *search,
				       const struct pd_definition *definition, uint64_t address,
				       struct pd_instruction instruction)
{
	struct pd_memprof_link *link = search->link;
	struct pd_site_call call = { .address = address,
				     .is_indirect = !pd_has_target(instruction.kind) };
	/* Of the direct jumps, only one to another function is a call. */
	const struct pd_interval *entry = &definition->ranges[0];
	const bool is_direct_jump = pd_is_direct_jump(instruction.kind);
	if (is_direct_jump && instruction.target >= entry->start && instruction.target < entry->end)
		return NULL;
	if (!pd_binary_elf(link->binary)->is_object) {
		const struct pd_callee callee = pd_callee_of(&link->linkage, instruction);
		if (pd_is_return_thunk(callee.name))
			return NULL;
		call.is_indirect = pd_is_open(callee);
		PD_TRY(pd_memprof_identify(link, callee.symbol, callee.name, &call.target));
		call.has_target = call.target;
	}
	if (is_direct_jump && !call.is_indirect && !call.has_target)
		return NULL;
	/* The instrumentation's own calls borrow the position of the code that they watch. */
	if (call.has_target && pd_bytes_starts(pd_memprof_name(link, call.target), "__memprof_"))
		return NULL;
	call.site = site_at(search, address);
	return call.site == PD_NONE || pd_vec_push(&link->calls, call) ? NULL : pd_no_memory();
}

static struct pd_error *sweep(void *context, const struct pd_definition *definition)
{
	struct search *search = context;
	if (profiled_function(search, definition->function) == PD_NONE)
		return NULL;
	for (size_t i = 0; i < definition->range_count; i++) {
		const struct pd_interval *range = &definition->ranges[i];
		const struct pd_code code =
			pd_code_in(&search->arch, pd_binary_elf(search->link->binary), range->start,
				   range->end - range->start);
		pd_code_each(instruction, code) {
			if (pd_is_call(instruction.kind) || pd_is_jump(instruction.kind))
				PD_TRY(add_if_at_site(search, definition, instruction.address,
						      instruction));
		}
	}
	return NULL;
}

static int by_site_and_address(const void *left, const void *right)
{
	const struct pd_site_call *a = left, *b = right;
	return a->site != b->site ? PD_COMPARE(a->site, b->site)
				  : PD_COMPARE(a->address, b->address);
}

/* Folded functions and repeated units lead to one instruction twice. */
static struct pd_error *index_calls(struct pd_memprof_link *link)
{
	pd_vec_sort(&link->calls, by_site_and_address);
	uint32_t kept = 0;
	pd_vec_each(call, &link->calls) {
		const uint32_t index = pd_u64map_number(&link->call_by_address, call->address);
		if (index == PD_NONE)
			return pd_no_memory();
		if (index < kept)
			continue;
		if (!link->sites[call->site].calls++)
			link->sites[call->site].first_call = kept;
		link->calls.items[kept++] = *call;
	}
	link->calls.count = kept;
	return NULL;
}

static struct pd_error *find_probes(struct pd_memprof_link *link)
{
	if (!link->calls.count || !pd_binary_holder(link->binary, PD_PROBE_SECTION))
		return NULL;
	const struct pd_probes *probes;
	PD_TRY(pd_binary_probes(link->binary, &probes));
	PD_FREE_VEC struct pd_ranges ranges = { 0 };
	pd_vec_each(call, &link->calls) {
		if (!pd_vec_push(&ranges, (struct pd_range){ call->address, call->address }))
			return pd_no_memory();
	}
	PD_TRY(pd_ranges_merge(&ranges));
	PD_SCOPED(pd_probe_set) set = { 0 };
	PD_TRY(pd_probe_set_select(
		&set, probes,
		(struct pd_selection){ .ranges = ranges.items,
				       .count = ranges.count,
				       .jobs = pd_binary_options(link->binary)->jobs }));
	pd_vec_each(probe, &set.probes) {
		const uint32_t index = pd_u64map_get(&link->call_by_address, probe->address);
		if (index != PD_NONE && probe->type != PD_BLOCK) {
			link->calls.items[index].probe = probe->index;
			link->calls.items[index].has_probe = true;
		}
	}
	return NULL;
}

static struct pd_error *find_calls(struct pd_memprof_link *link)
{
	PD_SCOPED(search) search = { .link = link };
	PD_TRY(pd_binary_dwarf(link->binary, &search.dwarf));
	if (!pd_dwarf_unit_count(search.dwarf))
		link->no_search = "it has no DWARF; build with -g, or give --debug-file";
	else if (!pd_arch_init(&search.arch, pd_binary_elf(link->binary)->header.e_machine))
		link->no_search = "its instructions are not x86 or AArch64";
	if (link->no_search)
		return NULL;
	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(link->binary, &symbols));
	if (!pd_binary_elf(link->binary)->is_object)
		PD_TRY(pd_linkage_load(pd_binary_elf(link->binary), symbols, &link->linkage));
	PD_TRY(find_entries(link, search.dwarf));
	for (uint32_t unit = 0; unit < pd_dwarf_unit_count(search.dwarf); unit++)
		PD_TRY(pd_dwarf_each_definition(search.dwarf, unit, sweep, &search));
	PD_TRY(pd_dwarf_require_whole(search.dwarf));
	PD_TRY(index_calls(link));
	return find_probes(link);
}

static struct pd_error *check_fit(struct pd_memprof_link *link)
{
	const struct pd_memprof *memprof = link->memprof;
	bool has_match = link->calls.count;
	pd_vec_each(function, &memprof->functions) {
		const struct pd_bytes name = pd_guid_names_get(&link->guid_names, function->guid);
		link->missing_functions += !name.size;
		/*
		 * Every program has a main, so that function does not show that the profile is of
		 * this one.
		 */
		has_match |=
			name.size && (memprof->functions.count == 1 || !pd_bytes_is(name, "main"));
	}
	if (!has_match)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: nothing in the profile matches %s; name the program that was profiled, with its symbols",
			memprof->path, pd_binary_elf(link->binary)->path);
	for (size_t i = 0; i < memprof->sites.count; i++)
		link->missing_call_sites +=
			memprof->sites.items[i].is_listed && !link->sites[i].calls;
	pd_vec_each(allocation, &memprof->allocations) {
		link->missing_allocations += !link->sites[allocation->site].calls;
	}
	return NULL;
}

struct pd_error *pd_memprof_link_init(struct pd_memprof_link *ret, const struct pd_memprof *memprof,
				      struct pd_binary *binary)
{
	*ret = (struct pd_memprof_link){
		.memprof = memprof,
		.binary = binary,
		.sites = pd_alloc_array(memprof->sites.count, sizeof(*ret->sites)),
		.places = pd_alloc_array(memprof->places.count, sizeof(*ret->places)),
	};
	if (!ret->sites || !ret->places)
		return pd_no_memory();
	pd_vec_each(site, &memprof->sites) {
		ret->call_sites += site->is_listed;
	}
	if (!binary)
		return NULL;
	PD_TRY(pd_guid_names_load(binary, &ret->guid_names));
	PD_TRY(find_calls(ret));
	PD_TRY(check_fit(ret));
	if (!ret->no_search && memprof->sites.count && !ret->calls.count)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: has functions of %s but none of its sites; name the very build that was profiled",
			pd_binary_elf(binary)->path, memprof->path);
	return NULL;
}
