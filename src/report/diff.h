/* The report of --diff. */
#pragma once
#include "report/out.h"
#include "verify/diff/diff.h"

void pd_render_diff(const struct pd_out *out, const struct pd_diff *diff);
