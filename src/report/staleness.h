/* The reports of --check-profile and --fix-profile. */
#pragma once
#include "pgo/staleness/losses.h"
#include "pgo/staleness/repair.h"
#include "report/out.h"

/** `filter` narrows the list of functions, not the ratios. It, `losses` and `stats` may be NULL. */
void pd_render_staleness(const struct pd_out *out, const char *profile_path,
			 const struct pd_staleness *staleness, const struct pd_filter *filter,
			 const struct pd_losses *losses, const struct pd_stat_sums *stats);
/** One line for a message, with names as `out` shows them. */
void pd_describe_losses(const struct pd_out *out, struct pd_sink *sink,
			const struct pd_staleness *staleness);

void pd_render_repair(const struct pd_out *out, const struct pd_repair *repair);
