/* Keeps an output from overwriting a recording, which cannot be made again. */
#pragma once
#include "base/error.h"

/** Fails if `output` is a file that perf record wrote. */
PD_MUST_USE struct pd_error *pd_require_no_recording(const char *output);
