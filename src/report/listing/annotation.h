/* The report of --annotate: the output of objdump -d, copied with the probes inserted. */
#pragma once
#include "base/lines.h"
#include "report/listing/printer.h"

/**
 * Copies the listing with probes inserted. It refuses one that has no instructions, or whose labels
 * show it to be of another file.
 */
PD_MUST_USE struct pd_error *pd_render_annotation(const struct pd_out *out,
						  const struct pd_listing *listing,
						  struct pd_lines *lines);
