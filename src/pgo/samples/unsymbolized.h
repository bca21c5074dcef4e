/* Counts llvm-profgen's unsymbolized profile, whose runs and branches are already summed. */
#pragma once
#include "pgo/perf/recording.h"
#include "pgo/samples/sums.h"

void pd_count_unsymbolized(struct pd_sums *sums, const struct pd_recording *recording,
			   bool with_contexts, struct pd_sample_summary *summary);
