/* Which of the probes in its range answer a query. */
#include "lookup/query.h"

#include "probes/place/code_fit.h"

/* From a call's probe to its return address: padding, perhaps a check of its type, and the call. */
#define MAX_CALL_BYTES (2 * PD_MAX_BRANCH_PADDING)

struct pd_query pd_query_of_address(uint64_t address, bool is_return, enum pd_fallback fallback)
{
	if (!is_return)
		return (struct pd_query){ .range = { address, address },
					  .fallback = (uint8_t)fallback };
	return (struct pd_query){ .range = { address - PD_MIN(address, MAX_CALL_BYTES),
					     address - PD_MIN(address, 1) },
				  .kind = PD_QUERY_RETURN,
				  .fallback = (uint8_t)fallback,
				  .key = address };
}

/*
 * The address of the call probe whose call ends at `end`, or PD_DELETED_ADDRESS. A probe is known
 * to be at the start of an instruction, so this needs no symbol and no sweep over the function.
 */
static uint64_t call_address(const struct pd_elf *elf, const struct pd_probe_set *set,
			     struct pd_slice rows, uint64_t end)
{
	struct pd_arch arch;
	while (rows.end > rows.first && set->probes.items[rows.end - 1].type == PD_BLOCK)
		rows.end--;
	if (rows.end == rows.first || !pd_arch_init(&arch, elf->header.e_machine))
		return PD_DELETED_ADDRESS;
	const uint64_t address = set->probes.items[rows.end - 1].address;
	const struct pd_instruction call =
		pd_probed_call(pd_code_in(&arch, elf, address, end - address), address);
	return pd_is_call(call.kind) && call.address + call.size == end ? address
									: PD_DELETED_ADDRESS;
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

/* `address` is that of the entry or of the call, for those kinds of query. */
static bool answers(const struct pd_query *query, uint64_t address, const struct pd_probe_set *set,
		    const struct pd_probe *probe)
{
	switch (query->kind) {
	case PD_QUERY_ENTRY:
		return probe->address == address || probe->address == query->range.first;
	case PD_QUERY_RETURN:
		return probe->address == address && probe->type != PD_BLOCK;
	default:
		return probe->index == query->index &&
		       set->nodes.items[probe->node].guid == query->key;
	}
}

struct pd_error *pd_query_narrow(const struct pd_query *query, bool is_exact,
				 const struct pd_elf *elf, struct pd_probe_set *set,
				 struct pd_slice *rows)
{
	if (query->kind == PD_QUERY_ALL || rows->first == rows->end)
		return NULL;
	const uint64_t address = !is_exact			 ? 0
				 : query->kind == PD_QUERY_ENTRY ? entry_address(set, *rows)
				 : query->kind == PD_QUERY_RETURN
					 ? call_address(elf, set, *rows, query->key)
					 : 0;
	const size_t first = set->probes.count;
	for (size_t i = rows->first; i < rows->end; i++) {
		const struct pd_probe probe = set->probes.items[i];
		/* Only a return address has a fallback here. Another call's probe would mislead. */
		const bool is_kept =
			is_exact ? answers(query, address, set, &probe) : probe.type == PD_BLOCK;
		if (is_kept && !pd_vec_push(&set->probes, probe))
			return pd_no_memory();
	}
	*rows = (struct pd_slice){ first, set->probes.count };
	return NULL;
}
