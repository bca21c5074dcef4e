/* Sums of .llvm_stats and their ratios. */
#pragma once
#include "render/out.h"
#include "stats/stats.h"

/** `module` counts from 1; 0 means that the sums are not of one module. */
void pd_render_stats(const struct pd_out *out, const struct pd_stat_sums *sums, size_t module);

/** A "ratio" record, if the numerator is stored. */
void pd_json_ratio(const struct pd_out *out, const struct pd_ratio *ratio, size_t module);
