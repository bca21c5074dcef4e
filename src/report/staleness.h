/* The report of --check-profile: which of a profile's samples a build loses. */
#pragma once
#include "pgo/staleness/losses.h"
#include "report/ranking.h"

/**
 * Prints the report. `filter` narrows the list of functions, but not the ratios. `losses` adds
 * source positions and the calls that differ. `stats` are the build's own, to compare with, and so
 * is `baseline`. All four may be NULL.
 */
void pd_render_staleness(const struct pd_out *out, const char *profile_path,
			 const struct pd_staleness *staleness, const struct pd_filter *filter,
			 const struct pd_losses *losses, const struct pd_stat_sums *stats,
			 const struct pd_baseline_file *baseline);
/** Adds the file's row to the report on many files. `baseline` may be NULL. */
PD_MUST_USE struct pd_error *pd_rank_staleness(struct pd_ranking *ranking, const char *path,
					       const struct pd_staleness *staleness,
					       const struct pd_baseline_file *baseline);
