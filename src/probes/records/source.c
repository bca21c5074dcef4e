#include "probes/records/source.h"

#include "object/names/guid.h"
#include "probes/format/discriminator.h"

void pd_source_deinit(struct pd_source *source)
{
	pd_vec_free(&source->guids);
	pd_vec_free(&source->calls);
	pd_u64map_deinit(&source->call_by_site);
}

uint64_t pd_source_guid(struct pd_source *source, const struct pd_dwarf_function *function)
{
	while (source->guids.count <= function->id) {
		if (!pd_vec_push(&source->guids, 0))
			return pd_guid(function->name);
	}
	uint64_t *guid = &source->guids.items[function->id];
	if (!*guid)
		*guid = pd_guid(function->name);
	return *guid;
}

struct pd_frame pd_source_at(struct pd_dwarf *dwarf, uint64_t address)
{
	const struct pd_line_row *row = pd_dwarf_row(dwarf, address);
	if (!row)
		return (struct pd_frame){ 0 };
	struct pd_line_table *lines = pd_dwarf_lines(dwarf, pd_dwarf_unit_at(dwarf, address));
	return (struct pd_frame){ NULL,
				  pd_line_table_path(lines, row->file),
				  row->line,
				  row->column,
				  row->discriminator,
				  lines->folder };
}

uint64_t pd_source_home(const struct pd_source *source, const struct pd_probe_set *set,
			const struct pd_probe *probe)
{
	const uint32_t record = set->nodes.items[probe->node].record;
	return probe->address - pd_is_past_end(source->probes, record, probe->address);
}

static uint64_t site_key(uint64_t caller, uint32_t index, uint64_t callee)
{
	return pd_hash_mix(pd_hash_mix(caller) + index) ^ callee;
}

static struct pd_error *add_call(void *context, const struct pd_inlined_call *inlined)
{
	struct pd_source *source = context;
	const uint32_t index = pd_discriminator_index(inlined->call.discriminator);
	if (!index)
		return NULL;
	const uint64_t key = site_key(pd_source_guid(source, inlined->call.function), index,
				      pd_source_guid(source, inlined->callee));
	uint32_t *slot = pd_u64map_at(&source->call_by_site, key);
	if (!slot || !pd_vec_push(&source->calls, inlined->call))
		return pd_no_memory();
	*slot = (uint32_t)source->calls.count - 1;
	return NULL;
}

/*
 * A block probe stands at whatever instruction follows it, which is often from another inlined
 * function. So DWARF's inline stack at the probe's address does not give the node's call. It is
 * found by its discriminator, which holds the index of the call's probe.
 */
const struct pd_frame *pd_source_call(struct pd_source *source, uint64_t address,
				      const struct pd_probe_set *set, const struct pd_node *node)
{
	const struct pd_subprogram *function = pd_dwarf_subprogram_at(source->dwarf, address);
	if (function != source->function) {
		source->function = function;
		source->calls.count = 0;
		pd_u64map_deinit(&source->call_by_site);
		source->call_by_site = (struct pd_u64map){ 0 };
		pd_dwarf_report(source->dwarf, pd_dwarf_each_inlined_around(source->dwarf, address,
									    add_call, source));
	}
	const struct pd_node *caller = &set->nodes.items[node->parent];
	uint32_t call = pd_u64map_get(&source->call_by_site,
				      site_key(caller->guid, node->callsite, node->guid));
	/* DWARF may know a clone, such as f.resume, by its own name. */
	if (call == PD_NONE && !caller->depth)
		call = pd_u64map_get(&source->call_by_site,
				     site_key(source->probes->records.items[node->record].key,
					      node->callsite, node->guid));
	return call == PD_NONE ? NULL : &source->calls.items[call];
}

void pd_source_locate(struct pd_source *source, const struct pd_probe_set *set,
		      const struct pd_probe *probe, struct pd_frame *ret)
{
	const struct pd_node *node = &set->nodes.items[probe->node];
	const uint64_t home = pd_source_home(source, set, probe);
	if (home == probe->address)
		ret[node->depth] = pd_source_at(source->dwarf, probe->address);
	for (; node->depth; node = &set->nodes.items[node->parent]) {
		const struct pd_frame *call = pd_source_call(source, home, set, node);
		if (call)
			ret[node->depth - 1] = *call;
	}
}
