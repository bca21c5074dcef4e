#include "pgo/profile/summary.h"

#include "base/sort.h"
#include "pgo/profile/rewrite.h"

/* ProfileSummaryBuilder::DefaultCutoffs */
static const uint32_t cutoffs[PD_CUTOFF_COUNT] = {
	10000,	100000, 200000, 300000, 400000, 500000, 600000, 700000,
	800000, 900000, 950000, 990000, 999000, 999900, 999990, PD_COLD_CUTOFF,
};

/*
 * Takes the `left` ascending counts from the highest down, equal ones together, up to each cutoff.
 */
static void fill_entries(const uint64_t *counts, size_t left, struct pd_profile_summary *summary)
{
	const size_t all = left;
	pd_u128 sum = 0;
	uint64_t least = 0;
	for (size_t i = 0; i < PD_CUTOFF_COUNT; i++) {
		const pd_u128 wanted = (pd_u128)summary->total * cutoffs[i] / 1000000;
		while (left && (sum < wanted || counts[left - 1] == least)) {
			least = counts[--left];
			sum += least;
		}
		summary->entries[i] = (struct pd_summary_entry){ cutoffs[i], least, all - left };
	}
}

static struct pd_error *summarize(const struct pd_profile *profile, struct pd_profile_summary *ret)
{
	PD_FREE bool *is_counted = pd_alloc_array(profile->frames.count, sizeof(bool));
	PD_FREE_VEC PD_VEC(uint64_t) counts = { 0 };
	if (!is_counted)
		return pd_no_memory();
	for (size_t i = 0; i < profile->frames.count; i++) {
		const struct pd_profile_frame *frame = &profile->frames.items[i];
		is_counted[i] =
			pd_is_record(frame) || (frame->is_listed && is_counted[frame->parent] &&
						!(frame->attributes & PD_PROFILE_ALSO_IN_BASE));
		if (pd_is_record(frame)) {
			ret->functions++;
			ret->highest_head = PD_MAX(ret->highest_head, frame->head);
		}
	}
	pd_vec_each(site, &profile->sites) {
		if (!site->has_count || !is_counted[site->frame])
			continue;
		ret->lines++;
		ret->highest = PD_MAX(ret->highest, site->count);
		pd_saturating_add(&ret->total, site->count);
		if (site->count && !pd_vec_push(&counts, site->count))
			return pd_no_memory();
	}
	if (!pd_vec_sort_by_key(&counts))
		return pd_no_memory();
	fill_entries(counts.items, counts.count, ret);
	return NULL;
}

struct pd_error *pd_profile_summarize(const struct pd_profile *profile,
				      struct pd_profile_summary *ret)
{
	*ret = (struct pd_profile_summary){ 0 };
	if (!profile->has_contexts)
		return summarize(profile, ret);
	PD_SCOPED(pd_profile) merged = { 0 };
	PD_TRY(pd_profile_without_contexts(profile, &merged));
	return summarize(&merged, ret);
}

uint64_t pd_summary_count_at(const struct pd_profile_summary *summary, uint64_t cutoff)
{
	size_t i = 0;
	while (i + 1 < PD_CUTOFF_COUNT && summary->entries[i].cutoff < cutoff)
		i++;
	return summary->entries[i].least;
}

/* FunctionSamples::getHeadSamplesEstimate */
uint64_t pd_context_entries(const struct pd_profile *profile, uint32_t number)
{
	const struct pd_profile_frame *frame = &profile->frames.items[number];
	if (frame->head)
		return frame->head;
	const struct pd_profile_site *first = NULL;
	pd_profile_each(site, &profile->sites, frame->first_site) {
		if (site->has_count &&
		    (!first || pd_location_key(site->location) < pd_location_key(first->location)))
			first = site;
	}
	return first && first->count ? first->count : frame->total != 0;
}
