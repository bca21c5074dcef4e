/* The descriptors, in section order. */
#pragma once
#include "probes/records/descriptors.h"
#include "probes/records/probe_set.h"
#include "report/out.h"

void pd_render_descriptors(const struct pd_out *out, const struct pd_descriptors *names,
			   const struct pd_filter *filter);
