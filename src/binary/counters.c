#include "binary/counters.h"

bool pd_binary_has_counters(struct pd_binary *binary)
{
	if (!pd_binary_holder(binary, PD_STATS_SECTION))
		return false;
	const struct pd_stats *stats;
	PD_AUTO(pd_error) *error = pd_binary_stats(binary, &stats);
	return error || stats->pairs.count;
}
