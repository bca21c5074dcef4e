/* Staleness ratios, as --stats, --check-profile, --fail-if and --diff show them. */
#pragma once
#include "report/output/figures.h"
#include "report/output/table.h"
#include "stats/stats.h"

/** "12.5%", or empty if the ratio is unknown. */
struct pd_figure pd_ratio_percent(const struct pd_ratio *ratio);

/** An empty table for people, to fill with pd_add_ratio. */
struct pd_table pd_ratio_table(const struct pd_out *out);
void pd_add_ratio(struct pd_table *table, const struct pd_ratio *ratio);

/**
 * Writes JSON's "ratio" row, if the ratio has a numerator. `module` counts from 1, and is 0 if the
 * ratio is not that of a single module. Other formats have no such row.
 */
void pd_put_ratio_row(const struct pd_out *out, const struct pd_ratio *ratio, size_t module);
