/* For people, the report on many files: one row of ratios for each, the worst first. */
#pragma once
#include "report/ratios.h"

#define PD_RANKED_RATIOS 3

/** Zero-initialised is empty. */
struct pd_ranking {
	/* private */
	PD_VEC(struct pd_ranked_file) files;
	struct pd_arena paths;
	bool is_from_profile, has_baseline;
};

/**
 * Files rank by the first of `ratios`, then by the next. Each file has ratios of the same names.
 */
PD_MUST_USE struct pd_error *pd_ranking_add(struct pd_ranking *ranking, const char *path,
					    const struct pd_ratio ratios[PD_RANKED_RATIOS],
					    struct pd_ratio_context context);
void pd_ranking_deinit(struct pd_ranking *ranking);

static inline size_t pd_ranking_count(const struct pd_ranking *ranking)
{
	return ranking->files.count;
}

/** Writes the sentence that says how many of the files are stale. */
void pd_put_ranking_verdict(const struct pd_out *out, const struct pd_ranking *ranking);
/** Sorts the files, and writes their table. There must be at least one. */
void pd_put_ranking(const struct pd_out *out, struct pd_ranking *ranking);
