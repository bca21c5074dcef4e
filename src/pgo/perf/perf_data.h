/*
 * Reads perf.data: a file, a pipe, or the file named "data" in the directory of perf record
 * --threads.
 */
#pragma once
#include "pgo/perf/perf_header.h"

PD_MUST_USE struct pd_error *pd_read_perf_data(struct pd_recording *recording,
					       struct pd_lines *input);
