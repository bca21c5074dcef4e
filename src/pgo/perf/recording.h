/* What every reader of samples yields. Readers know nothing of the binary that ran. */
#pragma once
#include "base/error.h"
#include "pgo/perf/names.h"

#define PD_PERF_SCRIPT "perf script --show-mmap-events -F pid,event,ip,dso"
#define PD_KERNEL_PATH "[kernel.kallsyms]"
#define PD_BUILD_ID_BYTES 20 /* perf keeps no more */

/** Not said, and also perf's pid of the kernel. */
#define PD_NO_PID UINT32_MAX

struct pd_raw_branch {
	uint64_t from, to;
};

/** Addresses are those of the process. All is borrowed until the consumer returns. */
struct pd_raw_sample {
	uint64_t time; /* nanoseconds if the recording has_clock; else it only gives the order */
	uint64_t repeat;
	uint32_t pid;
	uint32_t event;		/* among the recording's events, or PD_NONE */
	const uint64_t *frames; /* the instruction, then return addresses outwards */
	const uint32_t *files;	/* of each frame or PD_NONE; NULL in perf.data */
	size_t frame_count;
	bool has_stack;			      /* else there is one frame at most */
	const struct pd_raw_branch *branches; /* taken ones, newest first */
	size_t branch_count;
};

enum pd_mapping_change_kind {
	PD_MAPPING_MMAP, /* of executable memory */
	PD_MAPPING_FORK,
	PD_MAPPING_EXEC,
};

/** A change to what a process has mapped. */
struct pd_mapping_change {
	uint64_t time;
	uint64_t start, end, offset; /* end is excluded */
	uint32_t file;		     /* among the recording's files */
	uint32_t pid, parent;
	enum pd_mapping_change_kind kind;
};

enum pd_unsymbolized_kind {
	PD_UNSYMBOLIZED_RUN,
	PD_UNSYMBOLIZED_BRANCH,
	PD_UNSYMBOLIZED_EMPTY_CONTEXT,
	PD_UNSYMBOLIZED_CALL /* extends the context */
};

/** Of llvm-profgen's unsymbolized profile. Addresses count from a base that it does not state. */
struct pd_unsymbolized_line {
	uint64_t from, to, count;
	enum pd_unsymbolized_kind kind;
};

/**
 * Changes come in the order of time. Samples of perf.data come in any order, each after all
 * changes up to its time; in text the order of the calls is the order of time.
 */
struct pd_recording_consumer {
	struct pd_error *(*change)(void *context, const struct pd_mapping_change *change);
	struct pd_error *(*sample)(void *context, const struct pd_raw_sample *sample);
	void *context;
};

struct pd_recording {
	/* Set by the caller; the rest starts zeroed. */
	struct pd_recording_consumer consumer;
	const struct pd_reporter *reporter;
	uint32_t jobs;

	const char *path; /* for messages */
	bool is_text, has_clock;
	struct pd_recorded_names files, events;
	uint64_t malformed; /* samples that were not yielded */

	/* Why samples may be missing, or lack what was asked of perf. */
	bool has_hardware_trace, has_stack_dumps, has_filtered_branches;

	PD_VEC(struct pd_unsymbolized_line) unsymbolized;
	bool has_named_contexts;
};

static inline void pd_recording_deinit(struct pd_recording *recording)
{
	pd_recorded_names_deinit(&recording->files);
	pd_recorded_names_deinit(&recording->events);
	pd_vec_free(&recording->unsymbolized);
}
