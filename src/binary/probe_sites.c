#include "binary/probe_sites.h"

#include "base/numbering.h"
#include "object/code/calls.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"
#include "probes/records/source.h"

struct finder {
	struct pd_probe_sites *sites;
	const struct pd_filter *functions;
	const struct pd_elf *elf;
	struct pd_arch arch;
	bool can_decode;
	struct pd_source source;
	struct pd_probe_set set;
	struct pd_u64map by_guid; /* numbers the functions */
	struct pd_u64map by_site; /* from that number and a probe's index to a place in the list */
};

static void finder_deinit(struct finder *finder)
{
	pd_source_deinit(&finder->source);
	pd_probe_set_deinit(&finder->set);
	pd_u64map_deinit(&finder->by_guid);
	pd_u64map_deinit(&finder->by_site);
}

/* Finds the site, or adds it. Adding moves the others. NULL when memory runs out. */
static struct pd_probe_site *site_of(struct finder *finder, uint64_t guid, uint32_t index)
{
	const uint32_t function = pd_u64map_number(&finder->by_guid, guid);
	const uint32_t number = pd_u64map_number(&finder->by_site, pd_pair(function, index));
	if (function == PD_NONE || number == PD_NONE ||
	    (number == finder->sites->list.count &&
	     !pd_vec_push(&finder->sites->list,
			  (struct pd_probe_site){ .guid = guid, .index = index })))
		return NULL;
	return &finder->sites->list.items[number];
}

/*
 * The frame of the function `guid` in DWARF's inline stack at `address`, or an empty one. The
 * instruction under a probe may belong to a callee that is inlined there, or to the caller.
 */
static struct pd_frame own_frame(struct finder *finder, uint64_t address, uint64_t guid)
{
	const struct pd_frames frames = pd_dwarf_frames(finder->source.dwarf, address);
	for (size_t i = frames.count; i--;) {
		if (pd_source_guid(&finder->source, frames.items[i].function) == guid)
			return frames.items[i];
	}
	return (struct pd_frame){ 0 };
}

/* Also notes the function's first line, if that is not yet known. False when memory runs out. */
static bool set_position(struct finder *finder, struct pd_probe_site *site, struct pd_frame frame)
{
	if (!frame.function)
		return true;
	site->position = frame;
	struct pd_probe_site *start = site_of(finder, site->guid, 0);
	if (start && !start->position.line && frame.file.size)
		start->position =
			(struct pd_frame){ frame.function, frame.file, frame.function->first_line,
					   .folder = frame.folder };
	return start;
}

static void find_callee(const struct finder *finder, struct pd_probe_site *site, uint64_t address)
{
	const struct pd_symbol *symbol = pd_direct_callee(
		finder->sites->symbols, pd_instruction_at(&finder->arch, finder->elf, address));
	if (symbol) {
		site->has_callee = true;
		site->callee = pd_guid(pd_profiled_name(symbol->name));
		site->callee_symbol = symbol;
	}
}

/* An inlined call has no probe of its own. It shows as a node of the inline tree above `probe`. */
static bool add_inlined_calls(struct finder *finder, const struct pd_probe *probe)
{
	const struct pd_node *nodes = finder->set.nodes.items;
	for (const struct pd_node *node = &nodes[probe->node]; node->depth;
	     node = &nodes[node->parent]) {
		const uint64_t caller = nodes[node->parent].guid;
		if (!node->callsite || !pd_filter_has(finder->functions, caller))
			continue;
		struct pd_probe_site *site = site_of(finder, caller, node->callsite);
		if (!site)
			return false;
		site->is_call = site->has_callee = true;
		site->callee = node->guid;
		const struct pd_frame *call =
			site->position.line ? NULL
					    : pd_source_call(&finder->source, probe->address,
							     &finder->set, node);
		if (call && !set_position(finder, site, *call))
			return false;
	}
	return true;
}

static bool add_probe(struct finder *finder, const struct pd_probe *probe)
{
	const uint64_t guid = finder->set.nodes.items[probe->node].guid;
	if (!pd_filter_has(finder->functions, guid) || !probe->index)
		return true;
	struct pd_probe_site *site = site_of(finder, guid, probe->index);
	if (!site)
		return false;
	site->is_call |= probe->type != PD_BLOCK;
	site->is_indirect |= probe->type == PD_INDIRECT_CALL;
	if (probe->type == PD_DIRECT_CALL && !site->has_callee && finder->can_decode)
		find_callee(finder, site, probe->address);
	return site->position.line ||
	       set_position(finder, site, own_frame(finder, probe->address, guid));
}

/* `ranges` are those of one copy of the function's code. */
static struct pd_error *add_first_line(struct finder *finder,
				       const struct pd_dwarf_function *function,
				       const struct pd_interval *ranges, size_t count)
{
	const uint64_t guid = pd_source_guid(&finder->source, function);
	if (!count || !pd_filter_has(finder->functions, guid))
		return NULL;
	const struct pd_probe_site *start = site_of(finder, guid, 0);
	struct pd_probe_site code = { .guid = guid };
	return start && (start->position.line ||
			 set_position(finder, &code, own_frame(finder, ranges->start, guid)))
		       ? NULL
		       : pd_no_memory();
}

static struct pd_error *add_definition(void *finder, const struct pd_definition *definition)
{
	return add_first_line(finder, definition->function, definition->ranges,
			      definition->range_count);
}

static struct pd_error *add_inlined(void *finder, const struct pd_inlined_call *call)
{
	return add_first_line(finder, call->callee, call->ranges, call->range_count);
}

static struct pd_error *find_first_lines(struct finder *finder)
{
	struct pd_dwarf *dwarf = finder->source.dwarf;
	for (uint32_t unit = 0; unit < pd_dwarf_unit_count(dwarf); unit++) {
		PD_TRY(pd_dwarf_each_definition(dwarf, unit, add_definition, finder));
		PD_TRY(pd_dwarf_each_inlined(dwarf, unit, add_inlined, finder));
	}
	return NULL;
}

static struct pd_error *find_probes(struct finder *finder, struct pd_binary *binary)
{
	PD_TRY(pd_binary_probes(binary, &finder->source.probes));
	const struct pd_probes *probes = finder->source.probes;
	finder->can_decode = !finder->elf->is_object &&
			     pd_arch_init(&finder->arch, finder->elf->header.e_machine);
	finder->sites->has_call_probes =
		finder->can_decode && probes->totals.by_type[PD_DIRECT_CALL];
	for (size_t record = 0; record < probes->records.count; record++) {
		PD_TRY(pd_probe_set_filter(&finder->set, probes, record, finder->functions));
		pd_vec_each(probe, &finder->set.probes) {
			if (pd_probe_is_placed(probe) &&
			    !(add_probe(finder, probe) && add_inlined_calls(finder, probe)))
				return pd_no_memory();
		}
	}
	return NULL;
}

static int compare_sites(const void *left, const void *right)
{
	const struct pd_probe_site *a = left, *b = right;
	return a->guid != b->guid ? PD_COMPARE(a->guid, b->guid) : PD_COMPARE(a->index, b->index);
}

struct pd_error *pd_probe_sites_find(struct pd_binary *binary, const struct pd_filter *functions,
				     struct pd_probe_sites *ret)
{
	if (!functions->guids.count)
		return NULL;
	PD_SCOPED(finder) finder = { .sites = ret,
				     .functions = functions,
				     .elf = pd_binary_elf(binary) };
	PD_TRY(pd_binary_symbols(binary, &ret->symbols));
	PD_TRY(pd_binary_dwarf(binary, &finder.source.dwarf));
	PD_TRY(pd_binary_holder(binary, PD_PROBE_SECTION) ? find_probes(&finder, binary)
							  : find_first_lines(&finder));
	pd_vec_sort(&ret->list, compare_sites);
	return pd_dwarf_failure(finder.source.dwarf);
}

void pd_probe_sites_deinit(struct pd_probe_sites *sites)
{
	pd_vec_free(&sites->list);
}

struct pd_slice pd_probe_sites_of(const struct pd_probe_sites *sites, uint64_t guid)
{
	return (struct pd_slice){ pd_vec_count_below(&sites->list, guid),
				  pd_vec_count_up_to(&sites->list, guid) };
}

const struct pd_probe_site *pd_probe_site_at(const struct pd_probe_sites *sites, uint64_t guid,
					     uint32_t index)
{
	const struct pd_probe_site key = { .guid = guid, .index = index };
	return sites->list.count ? bsearch(&key, sites->list.items, sites->list.count, sizeof(key),
					   compare_sites)
				 : NULL;
}

bool pd_probe_site_calls(const struct pd_probe_sites *sites, const struct pd_probe_site *site,
			 uint64_t callee)
{
	return site->has_callee &&
	       (site->callee == callee ||
		(site->callee_symbol &&
		 pd_symbol_belongs_to(sites->symbols, site->callee_symbol, callee)));
}
