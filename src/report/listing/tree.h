/* Each function's inline tree, in section order. Text and JSON. */
#pragma once
#include "report/listing/printer.h"

PD_MUST_USE struct pd_error *pd_render_tree(const struct pd_out *out,
					    const struct pd_listing *listing);
