/*
 * Clang 20 and later match some renamed functions with their old records, so those samples are not
 * lost. For each module, its stats say how many functions and samples it recovered, but not which.
 *
 * Where a module's samples are exactly those of one missing function, or all modules' are exactly
 * those of all missing functions, these are marked and the profile is counted again. Whatever is
 * left is subtracted from the sums. Where two readings are possible, the one with the greater loss
 * is taken.
 */
#include "pgo/staleness/match.h"
#include "pgo/staleness/staleness.h"

struct pd_error *pd_staleness_add_stats(struct pd_staleness *staleness,
					const struct pd_stats *stats)
{
	struct pd_recovery recovery = { 0 };
	pd_vec_each(pair, &stats->pairs) {
		/*
		 * In each module, the count of recovered functions comes just before that of their
		 * samples.
		 */
		if (pd_bytes_is(pair->key, "NumCallGraphRecoveredProfiledFunc"))
			recovery.functions = pair->value;
		if (!pair->value || !pd_bytes_is(pair->key, "NumCallGraphRecoveredFuncSamples"))
			continue;
		recovery.samples = pair->value;
		if (!pd_vec_push(&staleness->recoveries, recovery))
			return pd_no_memory();
	}
	return NULL;
}

/* Each module that defines an inline function recovers it, so equal numbers count once. */
static bool drop_repeats(struct pd_staleness *staleness)
{
	if (!pd_vec_sort_by_key(&staleness->recoveries))
		return false;
	struct pd_recovery *items = staleness->recoveries.items;
	size_t kept = 0;
	pd_vec_each(recovery, &staleness->recoveries) {
		if (!kept || items[kept - 1].samples != recovery->samples)
			items[kept++] = *recovery;
	}
	staleness->recoveries.count = kept;
	return true;
}

/* Marks the functions that are known to be recovered, and returns their samples. */
static pd_u128 mark_recovered(struct pd_staleness *staleness, bool marks_all)
{
	pd_u128 marked = 0;
	for (size_t i = 0; i < staleness->profile->names.count; i++) {
		struct pd_name_match *match = &staleness->matches[i];
		const pd_u128 samples = match->tally.missing;
		const size_t at = pd_vec_count_below(&staleness->recoveries, (uint64_t)samples);
		struct pd_recovery *recovery =
			at < staleness->recoveries.count ? &staleness->recoveries.items[at] : NULL;
		const bool is_sole =
			recovery && recovery->samples == samples && recovery->functions == 1;
		/* Use the recovery up, so that it is not matched with a second function. */
		if (is_sole)
			recovery->functions = 0;
		match->is_recovered = samples && (is_sole || marks_all);
		marked += match->is_recovered ? samples : 0;
	}
	return marked;
}

/* Subtracts as much of *amount from *from as that has, and leaves the rest in *amount. */
static void take(pd_u128 *from, pd_u128 *amount)
{
	const pd_u128 taken = PD_MIN(*from, *amount);
	*from -= taken;
	*amount -= taken;
}

/*
 * Subtracts samples whose functions are not known, up to those of the functions that may have been
 * renamed. They are first taken to be inside stale functions, where they stay lost.
 */
static void subtract(struct pd_staleness *staleness, pd_u128 samples)
{
	pd_u128 renamed = 0, inside_stale = 0;
	for (size_t i = 0; i < staleness->profile->names.count; i++) {
		const struct pd_name_match *match = &staleness->matches[i];
		if (!match->rename || !match->tally.lost_function)
			continue;
		renamed += match->tally.missing;
		inside_stale +=
			match->tally.missing -
			staleness->lost_functions.items[match->tally.lost_function - 1].lost;
	}
	pd_u128 missing = staleness->recovered_but_listed = PD_MIN(samples, renamed);
	pd_u128 lost = missing - PD_MIN(missing, inside_stale), likely = lost;
	pd_vec_each(share, &staleness->shares) {
		const pd_u128 before = share->of[PD_LOSS_MISSING_SAMPLES].part;
		take(&share->of[PD_LOSS_MISSING_SAMPLES].part, &missing);
		pd_u128 here = PD_MIN(lost, before - share->of[PD_LOSS_MISSING_SAMPLES].part);
		lost -= here;
		take(&share->of[PD_LOSS_SAMPLES].part, &here);
		take(&share->renamed.part, &likely);
	}
}

struct pd_error *pd_discount_recovered(struct pd_staleness *staleness)
{
	if (!drop_repeats(staleness))
		return pd_no_memory();
	pd_u128 recovered = 0, missing = 0;
	pd_vec_each(recovery, &staleness->recoveries)
		recovered += recovery->samples;
	pd_vec_each(share, &staleness->shares)
		missing += share->of[PD_LOSS_MISSING_SAMPLES].part;
	/* If clang recovered more than is missing, it compiled with another profile. */
	if (!recovered || recovered > missing)
		return NULL;
	const pd_u128 marked = mark_recovered(staleness, recovered == missing);
	if (marked)
		PD_TRY(pd_count_losses(staleness));
	subtract(staleness, recovered - marked);
	staleness->recovered = marked + staleness->recovered_but_listed;
	return NULL;
}
