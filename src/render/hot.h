/* The report of --hot. */
#pragma once
#include "check/hot.h"
#include "render/out.h"

void pd_render_hot(const struct pd_out *out, const struct pd_hot *hot);
