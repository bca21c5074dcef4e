#include "probes/records/probe_set.h"

void pd_probe_set_deinit(struct pd_probe_set *set)
{
	pd_vec_free(&set->probes);
	pd_vec_free(&set->nodes);
}

bool pd_probe_set_append(struct pd_probe_set *set, const struct pd_probe_set *other)
{
	if (set->nodes.count + other->nodes.count >= PD_NONE ||
	    !pd_vec_reserve(&set->nodes, other->nodes.count) ||
	    !pd_vec_reserve(&set->probes, other->probes.count))
		return false;
	const uint32_t shift = (uint32_t)set->nodes.count;
	pd_vec_each(node, &other->nodes) {
		struct pd_node *copy = &set->nodes.items[set->nodes.count++];
		*copy = *node;
		copy->parent += node->depth ? shift : 0;
	}
	pd_vec_each(probe, &other->probes) {
		struct pd_probe *copy = &set->probes.items[set->probes.count++];
		*copy = *probe;
		copy->node += shift;
	}
	return true;
}

/*
 * A visitor that appends a whole record to a set. The room for it is reserved from the scan's
 * counts, so it can overflow only if the file has changed since.
 */
struct decoder {
	const struct pd_section *section;
	struct pd_node *nodes;
	struct pd_probe *next_probe, *probes_end;
	uint32_t node, next_node, nodes_end;
	uint32_t record;
	uint64_t address;
	uint8_t placement;
	bool overflowed;
	uint32_t *ancestors; /* at depth + 1, the number of the last node of that depth */
};

PD_INLINE void decode_node(void *context, const struct pd_raw_node *raw)
{
	struct decoder *decoder = context;
	if (pd_unlikely(decoder->next_node == decoder->nodes_end)) {
		decoder->overflowed = true;
		return;
	}
	decoder->node = decoder->ancestors[raw->depth + 1] = decoder->next_node++;
	decoder->nodes[decoder->node] =
		(struct pd_node){ raw->guid, decoder->ancestors[raw->depth], raw->callsite,
				  decoder->record, raw->depth };
}

PD_INLINE void decode_probe(void *context, const struct pd_raw_probe *raw)
{
	struct decoder *decoder = context;
	if (pd_unlikely(decoder->next_probe == decoder->probes_end)) {
		decoder->overflowed = true;
		return;
	}
	decoder->address = pd_advance(decoder->address, raw);
	const uint64_t address = pd_fit_address(decoder->section, decoder->address);
	*decoder->next_probe = pd_probe_of(raw, address, decoder->placement);
	decoder->next_probe++->node = decoder->node;
}

struct pd_error *pd_record_changed(const struct pd_probes *probes, size_t record)
{
	return pd_section_error(pd_record_cursor(probes, record).section,
				probes->records.items[record].offset,
				"the file changed while it was being read");
}

struct pd_error *pd_probe_set_decode(struct pd_probe_set *set, const struct pd_probes *probes,
				     size_t record)
{
	static const struct pd_probe_visitor visitor = { decode_node, pd_ignore_sentinel,
							 decode_probe };
	const struct pd_record *counts = &probes->records.items[record];
	if (set->nodes.count + counts->nodes >= PD_NONE ||
	    !pd_vec_reserve(&set->nodes, counts->nodes) ||
	    !pd_vec_reserve(&set->probes, (size_t)counts->probes + 1))
		return pd_no_memory();

	uint32_t ancestors[PD_MAX_INLINE_DEPTH + 2];
	ancestors[0] = PD_NONE;
	struct pd_cursor cur = pd_record_cursor(probes, record);
	struct decoder decoder = {
		.section = cur.section,
		.nodes = set->nodes.items,
		.next_probe = set->probes.items + set->probes.count,
		.probes_end = set->probes.items + set->probes.count + counts->probes,
		.next_node = (uint32_t)set->nodes.count,
		.nodes_end = (uint32_t)set->nodes.count + counts->nodes,
		.record = (uint32_t)record,
		.address = probes->places[record].base,
		.placement = (uint8_t)pd_record_placement(probes, record),
		.ancestors = ancestors,
	};
	if (!pd_walk_record(&cur, probes->dialect, visitor, &decoder) || decoder.overflowed)
		return pd_record_changed(probes, record);
	set->probes.count = (size_t)(decoder.next_probe - set->probes.items);
	set->nodes.count = decoder.next_node;
	return NULL;
}
