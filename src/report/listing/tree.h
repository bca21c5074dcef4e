/* The report of --tree: each function's probes and inlined functions, in section order. */
#pragma once
#include "report/listing/printer.h"

PD_MUST_USE struct pd_error *pd_render_tree(const struct pd_out *out,
					    const struct pd_listing *listing);
