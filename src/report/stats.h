/*
 * The report of --stats: a sentence that sums them up, the ratios of staleness, and the sum of each
 * key.
 */
#pragma once
#include "report/ranking.h"

void pd_render_stats(const struct pd_out *out, const struct pd_stat_sums *sums,
		     struct pd_ratio_context context);

/** The table of labels, which pd_render_stats includes. It is for people only. */
void pd_put_labels(const struct pd_out *out, const struct pd_stat_sums *sums);

/** Adds the file's row to the report on many files. */
PD_MUST_USE struct pd_error *pd_rank_stats(struct pd_ranking *ranking, const char *path,
					   const struct pd_stat_sums *sums,
					   struct pd_ratio_context context);
