#include "edit/past_end.h"

/* Whether two rules move their addresses by the same distances. */
static bool move_alike(const struct pd_address_map *map, const struct pd_rule *a,
		       uint64_t address_a, const struct pd_rule *b, uint64_t address_b)
{
	for (uint32_t i = 0; i < a->count && a->count == b->count; i++) {
		if (pd_rule_target(map, a, i, address_a) - address_a !=
		    pd_rule_target(map, b, i, address_b) - address_b)
			return false;
	}
	return a->count == b->count;
}

struct pd_past_end pd_past_end_find(const struct pd_probes *probes, size_t record,
				    const struct pd_address_map *map, bool moves_functions,
				    const struct pd_map_span *near)
{
	const struct pd_past_end none = { PD_DELETED_ADDRESS, NULL };
	const struct pd_record *stored = &probes->records.items[record];
	const uint64_t base = probes->places[record].base, start = base + (uint64_t)stored->low;
	const uint64_t end = pd_record_function_end(probes, record);
	if (end == PD_DELETED_ADDRESS ||
	    (!stored->has_absolute && base + (uint64_t)stored->high < end))
		return none;

	const struct pd_map_span *at_end = pd_address_map_find(map, end, near);
	const struct pd_rule *end_rule = pd_span_rule(map, at_end);
	const struct pd_rule *start_rule =
		pd_span_rule(map, pd_address_map_find(map, start, at_end));
	if (moves_functions)
		return start_rule || end_rule ? (struct pd_past_end){ end, NULL } : none;
	/* Obey a rule that spans the end, or one for an address where no other function starts. */
	if (end_rule && (at_end->first < end || !pd_symbol_at(probes->symbols, end)))
		return none;

	/*
	 * Otherwise follow the function's last byte, if a range moves it or nothing moves at all.
	 */
	const struct pd_map_span *at_last = pd_address_map_find(map, end - 1, at_end);
	const struct pd_rule *last_rule = pd_span_rule(map, at_last);
	if (last_rule ? last_rule->kind != PD_MOVE_ADDRESS : !start_rule)
		return (struct pd_past_end){ end, at_last };
	/* The map moves single addresses, and does not say where the function now ends. */
	if (!end_rule || (start_rule && move_alike(map, start_rule, start, end_rule, end)))
		return none;
	return (struct pd_past_end){ end, NULL };
}
