/* Which of the probes in its range answer a query. */
#include "lookup/query.h"

/* The rows from address `from` on or, if there are none, those at the highest address. */
static struct pd_slice nearest_rows(const struct pd_probe *probes, struct pd_slice rows,
				    uint64_t from)
{
	from = PD_MIN(from, probes[rows.end - 1].address);
	rows.first +=
		pd_count_below(probes + rows.first, rows.end - rows.first, sizeof(*probes), from);
	return rows;
}

/* A fragment has no entry probe, so its first probe stands in. */
static uint64_t entry_address(const struct pd_probe_set *set, struct pd_slice rows)
{
	for (size_t i = rows.first; i < rows.end; i++) {
		const struct pd_probe *probe = &set->probes.items[i];
		if (probe->index == PD_ENTRY_INDEX && !set->nodes.items[probe->node].depth)
			return probe->address;
	}
	return set->probes.items[rows.first].address;
}

struct pd_error *pd_query_narrow(const struct pd_query *query, struct pd_probe_set *set,
				 struct pd_slice *rows)
{
	if (query->kind == PD_QUERY_ALL || rows->first == rows->end)
		return NULL;
	if (query->kind == PD_QUERY_NEAREST) {
		*rows = nearest_rows(set->probes.items, *rows, query->key);
		return NULL;
	}
	const uint64_t entry = query->kind == PD_QUERY_ENTRY ? entry_address(set, *rows) : 0;
	const size_t first = set->probes.count;
	for (size_t i = rows->first; i < rows->end; i++) {
		const struct pd_probe probe = set->probes.items[i];
		const bool answers =
			query->kind == PD_QUERY_ENTRY
				? probe.address == entry || probe.address == query->range.first
				: probe.index == query->index &&
					  set->nodes.items[probe.node].guid == query->key;
		if (answers && !pd_vec_push(&set->probes, probe))
			return pd_no_memory();
	}
	*rows = (struct pd_slice){ first, set->probes.count };
	return NULL;
}
