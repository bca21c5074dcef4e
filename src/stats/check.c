#include "stats/check.h"

static const struct {
	const char *name;
	struct pd_check_keys keys;
} losses[PD_LOSS_COUNT] = {
	[PD_LOSS_STALE_FUNCTIONS] = { "stale-functions", { "CheckStaleFunc", "CheckFoundFunc" } },
	[PD_LOSS_STALE_SAMPLES] = { "stale-samples", { "CheckStaleSamples", "CheckFoundSamples" } },
	[PD_LOSS_STALE_INLINEES] = { "stale-inlinees",
				     { "CheckStaleInlinees", "CheckFoundInlinees" } },
	[PD_LOSS_MISSING_FUNCTIONS] = { "missing-functions",
					{ "CheckMissingFunc", "CheckTotalFunc" } },
	[PD_LOSS_MISSING_SAMPLES] = { "missing-samples",
				      { "CheckMissingSamples", "CheckTotalSamples" } },
	[PD_LOSS_SAMPLES] = { "lost-samples", { "CheckLostSamples", "CheckTotalSamples" } },
};

const struct pd_check_keys pd_renamed_keys = { "CheckRenamedSamples",
					       "CheckRenamedTopLevelSamples" };

const char *pd_loss_name(enum pd_loss_id id)
{
	return losses[id].name;
}

struct pd_check_keys pd_check_keys(enum pd_loss_id id)
{
	return losses[id].keys;
}

static struct pd_ratio read_ratio(const struct pd_stat_sums *sums, const char *name,
				  struct pd_check_keys keys)
{
	const struct pd_stat_sum *part = pd_stat_sums_find(sums, pd_bytes_of(keys.part));
	const struct pd_stat_sum *whole = pd_stat_sums_find(sums, pd_bytes_of(keys.whole));
	struct pd_ratio ratio = { .name = name };
	if (!part || !whole) {
		ratio.unknown = PD_NOT_CHECKED;
	} else if (part->non_numbers || whole->non_numbers) {
		ratio.unknown = "one of its values is not a number";
	} else {
		ratio.numerator = part->value;
		ratio.denominator = whole->value;
		ratio.has_numerator = ratio.has_denominator = true;
		ratio.unknown = whole->value ? NULL : "nothing was counted";
	}
	return ratio;
}

struct pd_ratio pd_stored_ratio(const struct pd_stat_sums *sums, enum pd_loss_id id)
{
	return read_ratio(sums, losses[id].name, losses[id].keys);
}

struct pd_fraction pd_stored_renamed(const struct pd_stat_sums *sums)
{
	const struct pd_ratio stored = read_ratio(sums, NULL, pd_renamed_keys);
	return (struct pd_fraction){ stored.numerator, stored.denominator };
}

struct pd_ratio pd_reported_ratio(const struct pd_stat_sums *sums, enum pd_ratio_id id)
{
	const struct pd_ratio clangs = pd_stat_ratio(sums, id);
	if (clangs.has_numerator || id > PD_STALE_SAMPLES)
		return clangs;
	const struct pd_ratio stored = pd_stored_ratio(
		sums, id == PD_STALE_SAMPLES ? PD_LOSS_STALE_SAMPLES : PD_LOSS_STALE_FUNCTIONS);
	return stored.has_numerator ? stored : clangs;
}
