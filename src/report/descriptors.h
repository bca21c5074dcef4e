/* The report of --descriptors: each function's GUID, checksum and name, in section order. */
#pragma once
#include "probes/records/descriptors.h"
#include "probes/records/probe_set.h"
#include "report/output/out.h"

/** Prints the report. `filter` may be NULL. */
void pd_render_descriptors(const struct pd_out *out, const struct pd_descriptors *names,
			   const struct pd_filter *filter);
