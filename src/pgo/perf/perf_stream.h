/* The records of perf.data in the order of the file, with those of perf record -z unpacked. */
#pragma once
#include <zstd.h>

#include "base/cursor.h"
#include "pgo/perf/perf_source.h"

/** perf's own records, beside the kernel's in <linux/perf_event.h>: enum perf_user_event_type. */
enum {
	PD_RECORD_CALLCHAIN_DEFERRED = 22, /* the kernel's, but newer than most headers */
	PD_RECORD_ATTR = 64,
	PD_RECORD_TRACING_DATA = 66,
	PD_RECORD_BUILD_ID = 67,
	PD_RECORD_FINISHED_ROUND = 68,
	PD_RECORD_AUXTRACE = 71,
	PD_RECORD_EVENT_UPDATE = 78,
	PD_RECORD_FEATURE = 80,
	PD_RECORD_COMPRESSED = 81,
	PD_RECORD_COMPRESSED2 = 83,
};

#define PD_RECORD_HEADER_BYTES 8

struct pd_perf_record {
	uint32_t type;
	uint16_t misc;
	struct pd_bytes body; /* valid until the next record */
	uint64_t offset;      /* in the file; of the compressed record, if it is in one */
};

/** A buffer that holds the next few records. */
struct pd_perf_window {
	uint8_t *data;
	size_t start, end; /* of the unread bytes in `data` */
};

struct pd_perf_stream {
	/* Set by the caller; the rest starts zeroed. */
	const struct pd_perf_source *source;
	bool big_endian;
	uint64_t offset; /* of the next record */
	uint64_t end;	 /* of the last record; UINT64_MAX to read as far as the source goes */

	bool is_cut; /* the bytes ended early, or within a record */

	/* private */
	struct pd_perf_window file, unpacked;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed; /* the compressed record that is being unpacked, inside `file` */
	uint64_t packed_offset;
	bool is_unpacking;
};

void pd_perf_stream_deinit(struct pd_perf_stream *stream);

/** Reads the next record. At the end, ret->type is 0. */
PD_MUST_USE struct pd_error *pd_perf_stream_next(struct pd_perf_stream *stream,
						 struct pd_perf_record *ret);

/**
 * Passes over the samples that come next, as far as they have been buffered, and returns how many.
 * This is much quicker than taking them one by one.
 */
uint64_t pd_perf_stream_skip_samples(struct pd_perf_stream *stream);

/** Describes bytes of perf.data as a section, so that a cursor can read them. */
static inline struct pd_section pd_perf_section(struct pd_bytes bytes, bool big_endian)
{
	return (struct pd_section){ .data = bytes.data,
				    .size = bytes.size,
				    .big_endian = big_endian };
}
