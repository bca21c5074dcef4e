/*
 * With LTO, -persist-profile-staleness can reach both the compiler and the linker. Each module is
 * then counted twice, and nothing in the section says so. The modules' samples give it away:
 *
 *   ThinLTO    10 10 25 25    each module is followed by a copy of itself
 *   full LTO   10 25 35       one more module holds the sum of the others
 */
#include "stats/lto.h"

enum double_count {
	COUNTED_ONCE,
	TWICE_BY_THINLTO,  /* at least half of the modules with samples are in equal pairs */
	TWICE_BY_FULL_LTO, /* one module has as many samples as two or more others together */
};

/* Only samples are compared. Counts of functions and call sites are often equal by chance. */
static pd_u128 samples_of(const struct pd_stats *stats, size_t module)
{
	pd_u128 sum = 0;
	for (size_t i = stats->modules.items[module]; i < pd_stats_module_end(stats, module); i++) {
		struct pd_bytes before, after;
		if (pd_bytes_cut(stats->pairs.items[i].key, "Samples", &before, &after))
			sum += stats->pairs.items[i].value;
	}
	return sum;
}

static bool repeats_previous(const struct pd_stats *stats, size_t module)
{
	const size_t start = stats->modules.items[module];
	const size_t size = start - stats->modules.items[module - 1];
	if (pd_stats_module_end(stats, module) - start != size)
		return false;
	for (size_t i = start; i < start + size; i++) {
		const struct pd_stat_pair *a = &stats->pairs.items[i], *b = a - size;
		if (!pd_bytes_equal(a->key, b->key) || a->value != b->value)
			return false;
	}
	return true;
}

static enum double_count find_double_count(const struct pd_stats *stats)
{
	size_t sampled = 0, paired = 0;
	pd_u128 all = 0, largest = 0;
	bool is_unpaired = false; /* the previous module has samples, and is not a copy */
	for (size_t module = 0; module < stats->modules.count; module++) {
		const pd_u128 samples = samples_of(stats, module);
		const bool is_copy = is_unpaired && repeats_previous(stats, module);
		paired += is_copy ? 2 : 0;
		sampled += samples != 0;
		is_unpaired = samples && !is_copy;
		all += samples;
		largest = PD_MAX(largest, samples);
	}
	if (paired && paired * 2 >= sampled)
		return TWICE_BY_THINLTO;
	return sampled > 2 && largest * 2 == all ? TWICE_BY_FULL_LTO : COUNTED_ONCE;
}

void pd_warn_double_count(const struct pd_stats *stats, const char *path,
			  const struct pd_reporter *reporter)
{
	const enum double_count found = find_double_count(stats);
	if (found == COUNTED_ONCE)
		return;
	pd_warn(reporter,
		"%s: .llvm_stats: modules look counted twice by LTO (%s), which doubles the sums; give -persist-profile-staleness to the compiler only, not to the linker",
		path,
		found == TWICE_BY_THINLTO ? "they come in identical pairs"
					  : "one is the sum of the others");
}
