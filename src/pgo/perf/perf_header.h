/* What perf.data says of its events and build IDs: in a file's header, or in a pipe's records. */
#pragma once
#include "pgo/perf/perf_stream.h"
#include "pgo/perf/recording.h"

enum pd_branch_use {
	PD_BRANCHES_ALL,      /* every taken branch, so that what is between two ran straight */
	PD_BRANCHES_FILTERED, /* some kinds only */
	PD_BRANCHES_STACK,    /* the calls that have not returned: --call-graph=lbr */
};

/** Of a perf_event_attr, what tells the layout of its records. */
struct pd_perf_attr {
	uint64_t sample_type, read_format;
	uint32_t event; /* its name, among the recording's events */
	enum pd_branch_use branches;
	bool has_sample_id, has_branch_index;
};

/** Zero-initialised but for `recording`, it is empty. */
struct pd_perf_header {
	struct pd_recording *recording;
	bool big_endian;
	bool is_pipe_format;
	bool is_folder;	     /* more records are in data.0, data.1 and so on */
	bool is_unfinished;  /* perf did not get to write the size of the data */
	bool lacks_features; /* the file ends before its build IDs and event names */
	uint64_t data_start, data_end;
	PD_VEC(struct pd_perf_attr) attrs;
	struct pd_u64map attr_by_id;
};

static inline bool pd_is_perf_data(struct pd_bytes head)
{
	return pd_bytes_starts(head, "PERFILE2") || pd_bytes_starts(head, "2ELIFREP");
}

void pd_perf_header_deinit(struct pd_perf_header *header);

/** `source` must have its first 16 bytes in hand. It is spooled if the format needs that. */
PD_MUST_USE struct pd_error *pd_perf_header_read(struct pd_perf_header *header,
						 struct pd_perf_source *source);

/** Takes a record that stands for a part of the header, and ignores any other. */
PD_MUST_USE struct pd_error *pd_perf_header_take(struct pd_perf_header *header, const char *path,
						 const struct pd_perf_record *record);

/** Text up to its first NUL. */
static inline struct pd_bytes pd_perf_string(struct pd_bytes bytes)
{
	return pd_bytes_head(bytes, bytes.size ? strnlen((const char *)bytes.data, bytes.size) : 0);
}
