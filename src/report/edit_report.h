/* What an edit does, or would do. */
#pragma once
#include "edit/edit.h"
#include "report/out.h"

/** Appends a short account to a memory sink, one fact a line, each ended by a NUL. Not escaped. */
void pd_describe_edit(const struct pd_edit_plan *plan, struct pd_sink *memory);

/** That account as text or JSON. */
void pd_render_edit(const struct pd_out *out, const struct pd_edit_plan *plan);

/** Old and new addresses in section order: of the probes that change, or all of an original. */
PD_MUST_USE struct pd_error *pd_render_moves(const struct pd_out *out,
					     const struct pd_edit_plan *plan);
