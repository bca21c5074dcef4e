/* The report of --stats: the sum of each key of .llvm_stats, and the ratios that follow. */
#pragma once
#include "report/output/out.h"
#include "stats/stats.h"

/** `module` counts from 1, and is 0 if the sums are not those of a single module. */
void pd_render_stats(const struct pd_out *out, const struct pd_stat_sums *sums, size_t module);
