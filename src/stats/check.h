/*
 * The numbers that checking a profile against a build gives, and the keys of .llvm_stats under
 * which --store-check keeps them. Each is a count, so those of several files add up.
 */
#pragma once
#include "stats/stats.h"

/** The ratios that --check-profile measures. Those of clang's own stats are enum pd_ratio_id. */
enum pd_loss_id {
	PD_LOSS_STALE_FUNCTIONS,
	PD_LOSS_STALE_SAMPLES,
	PD_LOSS_STALE_INLINEES,
	PD_LOSS_MISSING_FUNCTIONS,
	PD_LOSS_MISSING_SAMPLES,
	PD_LOSS_SAMPLES, /* stale or missing */
	PD_LOSS_COUNT,
};

/**
 * The ratios from this one on come only from a check of the profile. Those before it have namesakes
 * in enum pd_ratio_id, so a report on the stats lists them among clang's.
 */
#define PD_FIRST_CHECK_ONLY_LOSS PD_LOSS_STALE_INLINEES

/** The name that a condition uses: "lost-samples". */
const char *pd_loss_name(enum pd_loss_id id);

/** Whether a profile by lines, which has no checksums, gives the ratio. */
static inline bool pd_loss_is_known_by_lines(enum pd_loss_id id)
{
	return id == PD_LOSS_MISSING_FUNCTIONS || id == PD_LOSS_MISSING_SAMPLES;
}

struct pd_fraction {
	pd_u128 part, whole;
};

struct pd_check_counts {
	struct pd_fraction of[PD_LOSS_COUNT];
	/*
	 * What clang's stale-samples leaves out. The part is the samples that are lost because the
	 * build has their function under another name. The whole is those of them that are in
	 * top-level records, and so are not in clang's total either.
	 */
	struct pd_fraction renamed;
	bool has_functions; /* if not, the file is left out of the check, and has no counts to store
			     */
};

/** The two keys of a fraction. */
struct pd_check_keys {
	const char *part, *whole;
};

/** The keys of a ratio. Two ratios may share their whole. */
struct pd_check_keys pd_check_keys(enum pd_loss_id id);
/** The keys of pd_check_counts.renamed. */
extern const struct pd_check_keys pd_renamed_keys;

#define PD_NOT_CHECKED \
	"it comes from a profile; give --check-profile=PROFILE, or store its result in the file with --store-check"

/** A ratio that --store-check has stored. */
struct pd_ratio pd_stored_ratio(const struct pd_stat_sums *sums, enum pd_loss_id id);
/** The pd_check_counts.renamed that it has stored, or zeros. */
struct pd_fraction pd_stored_renamed(const struct pd_stat_sums *sums);
/** One of clang's ratios or, if clang stored none, the one of that name that --store-check did. */
struct pd_ratio pd_reported_ratio(const struct pd_stat_sums *sums, enum pd_ratio_id id);
