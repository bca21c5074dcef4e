/*
 * The report of --diff: how two builds' functions and stats differ. People get the overall result
 * first, and only the largest changes. Programs get every change, and the result last.
 */
#pragma once
#include "report/output/out.h"
#include "verify/diff/diff.h"

void pd_render_diff(const struct pd_out *out, const struct pd_diff *diff);
