/* Decodes the kernel's records in perf.data into samples and mapping changes. */
#pragma once
#include "base/bounds.h"
#include "pgo/perf/perf_header.h"

/** Where a decoded sample's lists are kept. */
struct pd_perf_scratch {
	uint64_t frames[PD_MAX_SAMPLE_FRAMES];
	struct pd_raw_branch branches[PD_MAX_SAMPLE_BRANCHES];
};

/**
 * Decodes a PERF_RECORD_SAMPLE. `order` stands for the time in a recording without a clock.
 * ret->repeat is 0 if the sample belongs to none of the recording's events.
 */
PD_MUST_USE struct pd_error *pd_decode_sample(const struct pd_perf_header *header, const char *path,
					      const struct pd_perf_record *record, uint64_t order,
					      struct pd_perf_scratch *scratch,
					      struct pd_raw_sample *ret);

/** Decodes an mmap of code, a fork or an exec. For any other record, *is_change becomes false. */
PD_MUST_USE struct pd_error *pd_decode_change(const struct pd_perf_header *header, const char *path,
					      const struct pd_perf_record *record, uint64_t order,
					      struct pd_mapping_change *ret, bool *is_change);
