/* llvm-profgen's unsymbolized profile: runs and branches that are already summed. */
#pragma once
#include "samples/samples.h"

/** Zero-initialised is empty. Lines are held until the end, when their base address is known. */
struct pd_summed {
	PD_VEC(struct pd_summed_line) lines;
	bool has_named_contexts;
};

/** Takes the line if it is "FIRST-LAST:N", "FROM->TO:N" or "[CONTEXT]". */
PD_MUST_USE struct pd_error *pd_summed_take(struct pd_summed *summed, struct pd_bytes line,
					    bool *is_taken);
void pd_summed_count(const struct pd_summed *summed, struct pd_samples *samples,
		     bool with_contexts);
void pd_summed_deinit(struct pd_summed *summed);
