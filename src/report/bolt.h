/* The listing of --bolt-profile. */
#pragma once
#include "pgo/bolt/link.h"
#include "probes/records/source.h"
#include "report/out.h"

/** `filter` and `source` may be NULL. */
PD_MUST_USE struct pd_error *pd_render_bolt(const struct pd_out *out,
					    const struct pd_bolt_link *link,
					    const struct pd_filter *filter,
					    struct pd_source *source);
