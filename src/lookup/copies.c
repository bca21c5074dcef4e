#include "lookup/copies.h"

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

void pd_copies_deinit(struct pd_copies *copies)
{
	pd_vec_free(&copies->records);
}
