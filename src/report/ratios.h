/* Staleness ratios, as --stats, --check-profile, --fail-if and --diff show them. */
#pragma once
#include "report/output/figures.h"
#include "report/output/row.h"
#include "report/output/table.h"
#include "stats/baseline.h"

/** Where the ratios of a report come from, and what they are compared with. */
struct pd_ratio_context {
	bool is_from_profile;			 /* and not from .llvm_stats */
	const struct pd_baseline_file *baseline; /* or NULL */
	size_t module; /* from 1; 0 if the ratios are not those of a single module */
};

/** The baseline's value of the ratio. The context must have a baseline. */
struct pd_ratio pd_ratio_before(const struct pd_ratio *ratio, struct pd_ratio_context context);

/** The ratio as "12.5%", or empty if it is unknown. */
struct pd_figure pd_ratio_percent(const struct pd_ratio *ratio);
/** The change as "up 2.5 points from 10.0%" or "unchanged". Both ratios must be known. */
struct pd_figure pd_ratio_change(const struct pd_ratio *now, const struct pd_ratio *before);
/** Writes ", up 2.5 points from 10.0% in the baseline" within a sentence, if that is known. */
void pd_say_change(const struct pd_out *out, const struct pd_ratio *ratio,
		   struct pd_ratio_context context);
/** Writes a cell with the change, or with why that is unknown. */
void pd_put_change(const struct pd_out *cells, const struct pd_ratio *now,
		   const struct pd_ratio *before);

/** An empty table for people, to fill with pd_add_ratio. */
struct pd_table pd_ratio_table(const struct pd_out *out, struct pd_ratio_context context);
void pd_add_ratio(struct pd_table *table, const struct pd_ratio *ratio,
		  struct pd_ratio_context context);

/** Writes JSON's "ratio" row, if the ratio has a numerator. Other formats have no such row. */
void pd_put_ratio_row(const struct pd_out *out, const struct pd_ratio *ratio,
		      struct pd_ratio_context context);
/** Writes an object of "numerator" and "denominator", or null if the ratio is unknown. */
void pd_field_ratio(struct pd_row *row, const char *key, const struct pd_ratio *ratio);
