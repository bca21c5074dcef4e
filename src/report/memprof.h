/*
 * The report of --memprof: a heap profile's allocation sites and call sites, each with the calls in
 * the binary that it stands for and the functions that those call.
 */
#pragma once
#include "pgo/memprof/link.h"
#include "probes/records/probe_set.h"
#include "report/output/out.h"

/**
 * Prints the report. A site is shown if `filter` has the function of any of its frames. `filter`
 * may be NULL.
 */
void pd_render_memprof(const struct pd_out *out, const struct pd_memprof_link *link,
		       const struct pd_filter *filter);
