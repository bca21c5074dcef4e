/* What people type for edits and gates: maps, lists of stats, and conditions. */
#include "edit/address_map.h"
#include "edit/stat_edits.h"
#include "fuzz/fuzz.h"
#include "stats/gate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pd_bytes text = { data, size };
	PD_SCOPED(pd_lines) rules = pd_lines_over("map", text);
	PD_SCOPED(pd_address_map) map = { 0 };
	if (succeeds(pd_address_map_read(&map, &rules))) {
		pd_vec_each(rule, &map.rules) {
			if (pd_address_map_find(&map, rule->last, map.spans.items)->rule == PD_NONE)
				abort();
		}
	}

	PD_SCOPED(pd_lines) pairs = pd_lines_over("stats", text);
	PD_SCOPED(pd_stat_edits) edits = { 0 };
	PD_SCOPED(pd_edited_stats) edited = { 0 };
	if (succeeds(pd_stat_edits_read(&edits, &pairs)))
		succeeds(pd_edit_stats(&edits, NULL, "input", &edited));

	pd_label_edit_parse((struct pd_bytes){ data, size }, &(struct pd_stat_edit){ 0 });
	PD_FREE char *typed = strndup((const char *)data, size);
	struct pd_condition condition;
	if (typed && !pd_condition_parse(typed, &condition))
		pd_condition_test(
			&condition,
			&(struct pd_gate_inputs){ .sums = &(struct pd_stat_sums){ .modules = 0 } });
	return 0;
}
