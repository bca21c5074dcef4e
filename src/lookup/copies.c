#include "lookup/copies.h"

#include "base/numbering.h"

/*
 * To decode a large record for each of its probes would take quadratic time. So when one is
 * searched a second time, its probes are listed by name. All the lists are dropped when together
 * they grow too long.
 */
#define PROBES_OF_LARGE_RECORD 512
#define MAX_LISTED_PROBES ((size_t)4 << 20)

struct pd_listed_probe {
	uint64_t key; /* from key_of */
	uint64_t address;
	uint32_t discriminator;
};

struct pd_error *pd_copies_load(struct pd_copies *copies, const struct pd_probes *probes)
{
	if (copies->is_loaded)
		return NULL;
	PD_SCOPED(pd_probe_set) set = { 0 };
	PD_SCOPED(pd_u64map) last_record = { 0 };
	copies->records.count = 0;
	for (uint32_t record = 0; record < probes->records.count; record++) {
		pd_probe_set_clear(&set);
		PD_TRY(pd_probe_set_decode(&set, probes, record));
		pd_vec_each(node, &set.nodes) {
			uint32_t *last = pd_u64map_at(&last_record, node->guid);
			if (!last || (*last != record &&
				      !pd_vec_push(&copies->records,
						   (struct pd_keyed){ node->guid, record })))
				return pd_no_memory();
			*last = record;
		}
	}
	copies->is_loaded = pd_vec_sort_by_key(&copies->records);
	return copies->is_loaded ? NULL : pd_no_memory();
}

static void drop_lists(struct pd_copies *copies)
{
	pd_vec_free(&copies->listed);
	pd_vec_free(&copies->lists);
	pd_u64map_deinit(&copies->list_of_record);
	copies->list_of_record = (struct pd_u64map){ 0 };
}

void pd_copies_deinit(struct pd_copies *copies)
{
	pd_vec_free(&copies->records);
	drop_lists(copies);
}

static uint64_t key_of(uint64_t guid, uint64_t index)
{
	return pd_hash_mix(guid) + index;
}

/* Appends the record's placed probes to copies->listed: those of one key or, for NULL, all. */
static struct pd_error *list_probes(struct pd_copies *copies, const struct pd_probes *probes,
				    uint32_t record, const uint64_t *key, struct pd_slice *ret)
{
	PD_SCOPED(pd_probe_set) set = { 0 };
	PD_TRY(pd_probe_set_decode(&set, probes, record));
	const size_t first = copies->listed.count;
	pd_vec_each(probe, &set.probes) {
		const struct pd_listed_probe listed = { key_of(set.nodes.items[probe->node].guid,
							       probe->index),
							probe->address, probe->discriminator };
		if ((!key || listed.key == *key) && pd_probe_is_placed(probe) &&
		    !pd_vec_push(&copies->listed, listed))
			return pd_no_memory();
	}
	*ret = (struct pd_slice){ first, copies->listed.count };
	return ret->end == first || pd_sort_by_key(copies->listed.items + first, ret->end - first,
						   sizeof(*copies->listed.items))
		       ? NULL
		       : pd_no_memory();
}

static bool add_addresses(const struct pd_copies *copies, struct pd_slice list,
			  struct pd_probe_name name, struct pd_ranges *ret)
{
	if (list.first == list.end)
		return true;
	const struct pd_listed_probe *listed = copies->listed.items;
	const uint64_t key = key_of(name.guid, name.index);
	size_t i = list.first +
		   pd_count_below(listed + list.first, list.end - list.first, sizeof(*listed), key);
	for (; i < list.end && listed[i].key == key; i++) {
		if ((!name.discriminator || listed[i].discriminator == name.discriminator) &&
		    !pd_vec_push(ret, (struct pd_range){ listed[i].address, listed[i].address }))
			return false;
	}
	return true;
}

static struct pd_error *find_in_record(struct pd_copies *copies, const struct pd_probes *probes,
				       uint32_t record, struct pd_probe_name name,
				       struct pd_ranges *ret)
{
	const uint32_t number = pd_u64map_get(&copies->list_of_record, record);
	if (number != PD_NONE) {
		struct pd_slice *list = &copies->lists.items[number];
		if (list->first == list->end)
			PD_TRY(list_probes(copies, probes, record, NULL, list));
		return add_addresses(copies, *list, name, ret) ? NULL : pd_no_memory();
	}
	if (probes->records.items[record].probes >= PROBES_OF_LARGE_RECORD &&
	    pd_vec_find_or_add(&copies->lists, &copies->list_of_record, record,
			       (struct pd_slice){ 0 }) == PD_NONE)
		return pd_no_memory();
	const uint64_t key = key_of(name.guid, name.index);
	struct pd_slice found;
	PD_TRY(list_probes(copies, probes, record, &key, &found));
	const bool succeeded = add_addresses(copies, found, name, ret);
	copies->listed.count = found.first;
	return succeeded ? NULL : pd_no_memory();
}

struct pd_error *pd_copies_find(struct pd_copies *copies, const struct pd_probes *probes,
				struct pd_probe_name name, struct pd_ranges *ret)
{
	PD_TRY(pd_copies_load(copies, probes));
	const struct pd_slice records = pd_copies_of(copies, name.guid);
	for (size_t i = records.first; i < records.end; i++) {
		const uint32_t record = copies->records.items[i].index;
		if (copies->listed.count > MAX_LISTED_PROBES + probes->records.items[record].probes)
			drop_lists(copies);
		PD_TRY(find_in_record(copies, probes, record, name, ret));
	}
	return NULL;
}
