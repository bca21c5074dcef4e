/* The part of --dry-run's report that gives each probe's old address and its new ones. */
#pragma once
#include "edit/edit.h"
#include "report/output/out.h"

/**
 * Lists the probes that the edit changes, in section order. With --probes-from that is all of them,
 * since they are new to the file.
 */
PD_MUST_USE struct pd_error *pd_render_moves(const struct pd_out *out,
					     const struct pd_edit_plan *plan);
