/* The reports of --fail-if and --check-profile. */
#pragma once
#include "probes/records/probe_set.h"
#include "report/out.h"
#include "stats/gate.h"

void pd_render_outcome(const struct pd_out *out, const struct pd_outcome *outcome);
/** The text form, without a newline, for a message. */
void pd_describe_outcome(struct pd_sink *sink, const struct pd_outcome *outcome);
