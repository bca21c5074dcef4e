/* The report of --bolt-profile: each basic block of a BOLT profile, with the probes in it. */
#pragma once
#include "pgo/bolt/link.h"
#include "probes/records/source.h"
#include "report/output/out.h"

/**
 * Prints the report. `filter` may be NULL. So may `source`, and then no source positions are shown.
 */
PD_MUST_USE struct pd_error *pd_render_bolt(const struct pd_out *out,
					    const struct pd_bolt_link *link,
					    const struct pd_filter *filter,
					    struct pd_source *source);
