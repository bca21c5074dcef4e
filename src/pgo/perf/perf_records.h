/* Decodes the kernel's records in perf.data into samples and mapping changes. */
#pragma once
#include "base/bounds.h"
#include "pgo/perf/perf_header.h"

/** Where a decoded sample's lists are kept. */
struct pd_perf_scratch {
	uint64_t frames[PD_MAX_SAMPLE_FRAMES];
	struct pd_raw_branch branches[PD_MAX_SAMPLE_BRANCHES];
};

struct pd_perf_sample {
	struct pd_raw_sample raw; /* `repeat` is 0 if it is of none of the recording's events */
	const struct pd_perf_attr *attr;
	uint32_t thread;
	/*
	 * Of a group's leader: for each member, `member_size` bytes that start with a count and an
	 * ID.
	 */
	struct pd_bytes members;
	size_t member_size;
	/*
	 * The kernel may defer reading the user's stack. If not 0, the user's frames come later, in
	 * a record of their own that has this cookie.
	 */
	uint64_t cookie;
};

/**
 * Decodes a PERF_RECORD_SAMPLE. `order` stands for the time in a recording without a clock.
 * `deferred` is empty, or the frames that its cookie stands for.
 */
PD_MUST_USE struct pd_error *pd_decode_sample(const struct pd_perf_header *header, const char *path,
					      const struct pd_perf_record *record, uint64_t order,
					      struct pd_bytes deferred,
					      struct pd_perf_scratch *scratch,
					      struct pd_perf_sample *ret);

/** Decodes a PD_RECORD_CALLCHAIN_DEFERRED. */
PD_MUST_USE struct pd_error *pd_decode_deferred(const struct pd_perf_header *header,
						const char *path,
						const struct pd_perf_record *record,
						uint64_t *cookie, struct pd_bytes *frames);

/** Decodes an mmap of code, a fork or an exec. For any other record, *is_change becomes false. */
PD_MUST_USE struct pd_error *pd_decode_change(const struct pd_perf_header *header, const char *path,
					      const struct pd_perf_record *record, uint64_t order,
					      struct pd_mapping_change *ret, bool *is_change);
