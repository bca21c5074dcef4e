/* The line by which a check lists a file of a directory that has nothing to check. */
#pragma once
#include "report/output/out.h"

#define PD_PASSED_OVER "passed over: it has neither probes nor stats"

void pd_render_passed_over(const struct pd_out *out);
