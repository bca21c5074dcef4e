/* The report of --memprof. */
#pragma once
#include "memprof/link.h"
#include "probes/probe_set.h"
#include "render/out.h"

/** A site passes `filter`, which may be NULL, if one of its frames does. */
void pd_render_memprof(const struct pd_out *out, const struct pd_memprof_link *link,
		       const struct pd_filter *filter);
