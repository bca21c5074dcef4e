#include "binary/counters.h"

bool pd_binary_has_counters(struct pd_binary *binary)
{
	if (!pd_binary_holder(binary, PD_STATS_SECTION))
		return false;
	const struct pd_stats *stats;
	PD_AUTO(pd_error) *error = pd_binary_stats(binary, &stats);
	return error || stats->pairs.count;
}

struct pd_error *pd_require_more_than_labels(struct pd_binary *binary)
{
	if (!pd_binary_holder(binary, PD_STATS_SECTION) || pd_binary_has_counters(binary) ||
	    pd_binary_holder(binary, PD_PROBE_SECTION) || pd_binary_holder(binary, PD_DESC_SECTION))
		return NULL;
	return pd_error_create(
		PD_ERROR_ABSENT,
		"%s: it has no probes, and no stats other than labels; compile with -g -fpseudo-probe-for-profiling or, after strip, use --probes-from",
		pd_binary_elf(binary)->path);
}
