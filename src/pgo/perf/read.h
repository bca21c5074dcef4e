/* The entry to this folder: reads a recording in any of the supported formats. */
#pragma once
#include "base/lines.h"
#include "pgo/perf/recording.h"

/**
 * Passes all of the recording to its consumer. `input` must be open and unread. It is perf.data,
 * the directory that perf record --threads writes, or text.
 */
PD_MUST_USE struct pd_error *pd_recording_read(struct pd_recording *recording,
					       struct pd_lines *input);

/* The two readers that it chooses between. The second also takes an unsymbolized profile. */
PD_MUST_USE struct pd_error *pd_read_perf_data(struct pd_recording *recording,
					       struct pd_lines *input);
PD_MUST_USE struct pd_error *pd_read_script(struct pd_recording *recording, struct pd_lines *input);
