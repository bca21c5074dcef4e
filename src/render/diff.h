/* The report of --diff. */
#pragma once
#include "check/diff.h"
#include "render/out.h"

void pd_render_diff(const struct pd_out *out, const struct pd_diff *diff);
