/*
 * What perf.data says about its events and build IDs. A file has that in its header and in feature
 * sections after the data. A pipe has it in records of its own among the others.
 */
#pragma once
#include "pgo/perf/perf_stream.h"
#include "pgo/perf/recording.h"

enum pd_branch_use {
	PD_BRANCHES_ALL,      /* every taken branch, so that what is between two ran straight */
	PD_BRANCHES_FILTERED, /* some kinds only */
	PD_BRANCHES_STACK,    /* the calls that have not returned: --call-graph=lbr */
};

/** A sample starts with fields of one word each. These are their offsets, where it has them. */
struct pd_sample_head {
	uint8_t ip, pid_and_thread, time, period;
	uint8_t size;
};

/** The parts of a perf_event_attr that determine the layout of its event's records. */
struct pd_perf_attr {
	uint64_t sample_type, read_format;
	uint64_t period;	/* of its samples, or 0 if the kernel adjusts it to a frequency */
	const char *usual_name; /* or NULL */
	uint32_t event;		/* an index into the recording's events */
	struct pd_sample_head head;
	enum pd_branch_use branches;
	bool is_inherited;     /* by new threads, each of which has its own count */
	bool has_sample_id;    /* records other than samples end in a pid, a time and an ID too */
	bool has_branch_index; /* a word of the hardware's comes before the branches */
};

/** Zero-initialised but for `recording`, it is empty. */
struct pd_perf_header {
	struct pd_recording *recording;
	bool big_endian;
	bool is_folder;	    /* more records are in data.0, data.1 and so on */
	bool is_unfinished; /* perf did not get to write the size of the data */
	bool is_cut;	    /* the file ends before its build IDs and event names */
	uint64_t data_start, data_end;
	PD_VEC(struct pd_perf_attr) attrs;
	struct pd_u64map attr_by_id; /* from the ID in a record to an index into `attrs` */
};

static inline bool pd_is_perf_data(struct pd_bytes head)
{
	return pd_bytes_starts(head, "PERFILE2") || pd_bytes_starts(head, "2ELIFREP");
}

void pd_perf_header_deinit(struct pd_perf_header *header);

/**
 * Reads the header. `source` must have its first 16 bytes in hand. If it is a pipe that carries the
 * file format, it is copied to a temporary file, since that format has its build IDs at the end.
 */
PD_MUST_USE struct pd_error *pd_perf_header_read(struct pd_perf_header *header,
						 struct pd_perf_source *source);

/** Takes one of the records that a pipe has in place of a header, and ignores any other record. */
PD_MUST_USE struct pd_error *pd_perf_header_take(struct pd_perf_header *header, const char *path,
						 const struct pd_perf_record *record);

/** Text up to its first NUL. */
static inline struct pd_bytes pd_perf_string(struct pd_bytes bytes)
{
	return pd_bytes_head(bytes, bytes.size ? strnlen((const char *)bytes.data, bytes.size) : 0);
}
