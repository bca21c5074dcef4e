/* The descriptors, in section order. */
#pragma once
#include "probes/descriptors.h"
#include "probes/probe_set.h"
#include "render/out.h"

void pd_render_descriptors(const struct pd_out *out, const struct pd_descriptors *names,
			   const struct pd_filter *filter);
