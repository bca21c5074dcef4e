/* The report of an edit: what it does or, with --dry-run, what it would do. */
#pragma once
#include "edit/edit.h"
#include "report/output/out.h"

/**
 * Appends a short summary to a memory sink, for use in messages. Each line states one fact, and
 * ends with a NUL in place of a newline. Nothing is escaped.
 */
void pd_describe_edit(const struct pd_edit_plan *plan, struct pd_sink *memory);

void pd_render_edit(const struct pd_out *out, const struct pd_edit_plan *plan);
