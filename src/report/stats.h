/* Sums of .llvm_stats and their ratios. */
#pragma once
#include "report/row.h"
#include "stats/stats.h"

/** `module` counts from 1; 0 means that the sums are not of one module. */
void pd_render_stats(const struct pd_out *out, const struct pd_stat_sums *sums, size_t module);

/** A "ratio" row for JSON, if the numerator is stored. */
void pd_report_ratio(struct pd_report *report, const struct pd_ratio *ratio, size_t module);
/** The ratio as a line of a table, for text. */
void pd_report_share(struct pd_report *report, const struct pd_ratio *ratio);
