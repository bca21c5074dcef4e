/*
 * The report of --fix-profile: what it renamed, what it left alone and why, and what is still lost.
 */
#pragma once
#include "pgo/staleness/repair.h"
#include "pgo/staleness/staleness.h"
#include "report/output/out.h"

/*
 * In both, `remaining` is the check of the repaired profile, and its functions' renames are those
 * of repair->renames.
 */

/** Writes a row for each rename that was made, and for each that was left alone. */
void pd_render_repair(const struct pd_out *out, const struct pd_repair *repair,
		      const struct pd_staleness *remaining);

/** Writes sentences for messages, with a NUL after each. `out` only says how to show names. */
void pd_describe_repair(const struct pd_out *out, struct pd_sink *sink,
			const struct pd_repair *repair, const struct pd_staleness *remaining);
