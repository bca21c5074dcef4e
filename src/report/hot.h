/* The report of --hot. */
#pragma once
#include "pgo/hot/hot.h"
#include "report/out.h"

void pd_render_hot(const struct pd_out *out, const struct pd_hot *hot);
