/* Tells perf.data from text, and reads either. */
#pragma once
#include "base/lines.h"
#include "pgo/perf/recording.h"

/** `input` is open and unread. It may be the folder that perf record --threads writes. */
PD_MUST_USE struct pd_error *pd_recording_read(struct pd_recording *recording,
					       struct pd_lines *input);
