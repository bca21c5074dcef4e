/* The report of --hot: the functions with the most samples, and the hottest spots in each. */
#pragma once
#include "pgo/hot/hot.h"
#include "report/output/out.h"

void pd_render_hot(const struct pd_out *out, const struct pd_hot *hot);
