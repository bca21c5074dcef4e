/* Reads the text of perf script, or llvm-profgen's unsymbolized profile. */
#pragma once
#include "base/lines.h"
#include "pgo/perf/recording.h"

PD_MUST_USE struct pd_error *pd_read_script(struct pd_recording *recording, struct pd_lines *input);
