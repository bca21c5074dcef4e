/* The descriptors, in section order. */
#pragma once
#include "model/names.h"
#include "model/probe_set.h"
#include "render/out.h"

void pd_render_descriptors(const struct pd_out *out, const struct pd_names *names,
			   const struct pd_filter *filter);
