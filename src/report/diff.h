/* The report of --diff. */
#pragma once
#include "pgo/staleness/diff.h"
#include "report/out.h"

void pd_render_diff(const struct pd_out *out, const struct pd_diff *diff);
