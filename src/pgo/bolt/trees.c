#include "pgo/bolt/trees.h"

#include "base/numbering.h"
#include "probes/records/spans.h"

struct counted {
	uint64_t value, count;
};

struct tally {
	struct pd_u64map numbers;
	PD_VEC(struct counted) list;
};

static void tally_deinit(struct tally *tally)
{
	pd_u64map_deinit(&tally->numbers);
	pd_vec_free(&tally->list);
}

static bool count(struct tally *tally, uint64_t value)
{
	const uint32_t number = pd_vec_find_or_add(&tally->list, &tally->numbers, value,
						   (struct counted){ value, 0 });
	if (number == PD_NONE)
		return false;
	tally->list.items[number].count++;
	return true;
}

static int commonest_first(const void *left, const void *right)
{
	const struct counted *a = left, *b = right;
	return a->count != b->count ? PD_COMPARE(b->count, a->count)
				    : PD_COMPARE(b->value, a->value);
}

static bool rank(struct tally *tally, struct pd_bolt_numbers *values, struct pd_u64map *places)
{
	pd_vec_sort(&tally->list, commonest_first);
	pd_vec_each(item, &tally->list) {
		if (!pd_vec_push(values, item->value) ||
		    pd_u64map_number(places, item->value) == PD_NONE)
			return false;
	}
	return true;
}

/*
 * Finds the function's own record. Others can have probes in its range too: inlined code that lost
 * its address, and the end of the function before. One with the symbol's own GUID is preferred.
 */
static struct pd_error *find_record(const struct pd_bolt_link *link, const struct pd_symbol *symbol,
				    uint32_t *ret)
{
	const struct pd_probes *probes = link->probes;
	const struct pd_range range = pd_bolt_range(symbol);
	PD_FREE_VEC struct pd_record_list records = { 0 };
	PD_TRY(pd_spans_find(probes, &range, 1, &records));
	uint32_t best = 0;
	pd_vec_each(entry, &records) {
		const struct pd_record *record = &probes->records.items[entry->key];
		const uint32_t score =
			record->guid == symbol->guid
				? 2
				: pd_symbol_belongs_to(probes->symbols, symbol, record->guid);
		if (score > best && !pd_is_past_end(probes, entry->key, symbol->address)) {
			best = score;
			*ret = (uint32_t)entry->key;
		}
	}
	return NULL;
}

static bool is_certain(const struct pd_bolt_link *link, uint32_t record,
		       const struct pd_probe_set *set)
{
	pd_vec_each(node, &set->nodes) {
		if (!pd_descriptor_of(link->names, node->guid))
			return false;
	}
	return pd_record_placement(link->probes, record) == PD_EXACT;
}

struct pd_error *pd_bolt_trees_find(const struct pd_bolt_link *link, struct pd_bolt_trees *ret)
{
	PD_SCOPED(tally) guids = { 0 };
	PD_SCOPED(tally) checksums = { 0 };
	PD_SCOPED(pd_probe_set) set = { 0 };
	ret->records = pd_alloc_array(link->profile->functions.count, sizeof(*ret->records));
	bool succeeded = ret->records;
	for (size_t i = 0; succeeded && i < link->profile->functions.count; i++) {
		ret->records[i] = PD_NONE;
		if (link->symbols[i])
			PD_TRY(find_record(link, link->symbols[i], &ret->records[i]));
		if (ret->records[i] == PD_NONE)
			continue;
		pd_probe_set_clear(&set);
		PD_TRY(pd_probe_set_decode(&set, link->probes, ret->records[i]));
		if (!is_certain(link, ret->records[i], &set)) {
			ret->records[i] = PD_NONE;
			ret->uncertain++;
			continue;
		}
		pd_vec_each(node, &set.nodes)
			succeeded &= count(&guids, node->guid);
	}
	pd_vec_each(descriptor, &link->names->list)
		succeeded &= count(&checksums, descriptor->desc.checksum);
	return succeeded && rank(&guids, &ret->guids, &ret->by_guid) &&
			       rank(&checksums, &ret->checksums, &ret->by_checksum)
		       ? NULL
		       : pd_no_memory();
}

void pd_bolt_trees_deinit(struct pd_bolt_trees *trees)
{
	free(trees->records);
	pd_vec_free(&trees->guids);
	pd_vec_free(&trees->checksums);
	pd_u64map_deinit(&trees->by_guid);
	pd_u64map_deinit(&trees->by_checksum);
}

/* Nodes are stored depth first, so sorting them by depth alone leaves each level in order. */
struct pd_error *pd_bolt_tree_decode(const struct pd_probes *probes, uint32_t record,
				     struct pd_probe_set *set)
{
	pd_probe_set_clear(set);
	PD_TRY(pd_probe_set_decode(set, probes, record));
	const size_t nodes = set->nodes.count;
	PD_FREE struct pd_keyed *order = pd_alloc_array(nodes, sizeof(*order));
	PD_FREE uint32_t *numbers = pd_alloc_array(nodes, sizeof(*numbers));
	PD_FREE struct pd_node *stored = pd_alloc_array(nodes, sizeof(*stored));
	if (!order || !numbers || !stored)
		return pd_no_memory();
	for (uint32_t i = 0; i < nodes; i++) {
		stored[i] = set->nodes.items[i];
		order[i] = (struct pd_keyed){ stored[i].depth, i };
	}
	if (!pd_sort_by_key(order, nodes, sizeof(*order)) || !pd_vec_sort_by_key(&set->probes))
		return pd_no_memory();
	for (uint32_t i = 0; i < nodes; i++) {
		struct pd_node *node = &set->nodes.items[numbers[order[i].index] = i];
		*node = stored[order[i].index];
		node->parent = node->depth ? numbers[node->parent] : PD_NONE;
	}
	pd_vec_each(probe, &set->probes)
		probe->node = numbers[probe->node];
	return NULL;
}
