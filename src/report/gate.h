/* The report of --fail-if: whether each condition passed, and on what numbers. */
#pragma once
#include "probes/records/probe_set.h"
#include "report/output/out.h"
#include "stats/gate.h"

void pd_render_outcome(const struct pd_out *out, const struct pd_outcome *outcome);
/** Writes the outcome as one sentence without a newline, for use in a message. */
void pd_describe_outcome(struct pd_sink *sink, const struct pd_outcome *outcome);
