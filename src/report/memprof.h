/* The report of --memprof. */
#pragma once
#include "pgo/memprof/link.h"
#include "probes/records/probe_set.h"
#include "report/out.h"

/** A site passes `filter`, which may be NULL, if one of its frames does. */
void pd_render_memprof(const struct pd_out *out, const struct pd_memprof_link *link,
		       const struct pd_filter *filter);
