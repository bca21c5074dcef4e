#include "binary/unprofiled.h"

struct pd_error *pd_count_unprofiled(struct pd_binary *binary, uint64_t *ret)
{
	*ret = 0;
	const struct pd_stats *stats;
	PD_TRY(pd_binary_stats(binary, &stats));
	PD_SCOPED(pd_stat_sums) sums = { 0 };
	PD_TRY(pd_stat_sums_add(&sums, stats, 0, stats->modules.count));
	const struct pd_ratio profiled = pd_stat_ratio(&sums, PD_STALE_FUNCTIONS);
	const struct pd_descriptors *names = pd_binary_names(binary);
	if (!profiled.has_denominator || !names->list.count)
		return NULL;
	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(binary, &symbols));
	uint64_t functions = 0;
	pd_vec_each(descriptor, &names->list)
		functions +=
			symbols->is_stripped || pd_symbol_named(symbols, descriptor->desc.guid);
	*ret = functions > profiled.denominator ? functions - (uint64_t)profiled.denominator : 0;
	return NULL;
}
