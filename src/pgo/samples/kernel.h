/* Turns the addresses of a sample in the running kernel into addresses that its files have. */
#pragma once
#include "pgo/samples/locator.h"

/** A sample and its lists. Zero-initialised is ready, and it can be used again. */
struct pd_kernel_sample {
	struct pd_raw_sample raw;

	/* private */
	PD_VEC(uint64_t) frames;
	PD_VEC(struct pd_raw_branch) branches;
};

/**
 * Makes ret->raw a copy of `raw`, with the addresses in the counted kernel and modules moved out of
 * patched code and thunks. The locator must have entered the sample. False when memory runs out.
 */
PD_MUST_USE bool pd_unpatch_sample(struct pd_locator *locator, const struct pd_raw_sample *raw,
				   struct pd_kernel_sample *ret);
void pd_kernel_sample_deinit(struct pd_kernel_sample *sample);
