/*
 * A recording, as the readers of perf.data and of perf's text hand it to their consumer: a stream
 * of samples, and of changes to the memory mappings of the sampled processes. The readers know
 * nothing of the binary that ran, and keep no sample.
 */
#pragma once
#include <time.h>

#include "base/error.h"
#include "pgo/perf/names.h"

/** The command that messages recommend for printing a recording as text. */
#define PD_PERF_SCRIPT "perf script --show-mmap-events -F pid,period,event,ip,dso"
/** The advice that ends the error about a recording that has lost a part. */
#define PD_USE_WHAT_IS_LEFT "copy or record it again, or use what is left with --allow-partial"
#define PD_DECODE_TRACE "decode it with perf inject --itrace=i10000il64 --strip"
#define PD_KERNEL_PATH "[kernel.kallsyms]"
#define PD_BUILD_ID_BYTES 20 /* perf cuts a longer build ID to this size */

/**
 * The pid of a sample that names none. perf also uses this value, -1, for the kernel's mappings.
 */
#define PD_NO_PID UINT32_MAX

struct pd_raw_branch {
	uint64_t from, to;
};

/** One sample, with the addresses that the process saw. It is valid until the consumer returns. */
struct pd_raw_sample {
	uint64_t time;	 /* in nanoseconds, or a sequence number unless the recording has_clock */
	uint64_t repeat; /* how many equal samples this one stands for */
	uint64_t period; /* how much of its event has passed since the last one; 0 if unknown */
	uint32_t pid;
	uint32_t event;		/* an index into the recording's events, or PD_NONE */
	const uint64_t *frames; /* the sampled instruction, then return addresses outwards */
	const uint32_t *files;	/* per frame, the file that text names or PD_NONE; or NULL */
	size_t frame_count;
	bool has_stack;	  /* a call stack was recorded; without one there is at most one frame */
	bool is_precise;  /* its address is that of the instruction which caused it, not the next */
	bool is_follower; /* its event was only read, when its group's leader took a sample */
	const struct pd_raw_branch *branches; /* the taken branches, newest first */
	size_t branch_count;
};

enum pd_mapping_change_kind {
	PD_MAPPING_MMAP, /* of executable memory */
	PD_MAPPING_FORK,
	PD_MAPPING_EXEC,
};

/** An mmap, fork or exec event: something that changes which code a process has mapped. */
struct pd_mapping_change {
	uint64_t time;
	uint64_t start, end, offset; /* of an mmap: its addresses, and the file offset of `start` */
	uint32_t file;		     /* of an mmap: an index into the recording's files */
	uint32_t pid, parent;	     /* only a fork has a parent */
	enum pd_mapping_change_kind kind;
};

enum pd_unsymbolized_kind {
	PD_UNSYMBOLIZED_RUN,	       /* "FROM-TO:COUNT" */
	PD_UNSYMBOLIZED_BRANCH,	       /* "FROM->TO:COUNT" */
	PD_UNSYMBOLIZED_EMPTY_CONTEXT, /* the "[" that starts a new context */
	PD_UNSYMBOLIZED_CALL /* a call at `from`, which is appended to the current context */
};

/** An item of llvm-profgen's unsymbolized profile. Addresses are relative to an unstated base. */
struct pd_unsymbolized_line {
	uint64_t from, to, count;
	enum pd_unsymbolized_kind kind;
};

/**
 * Changes arrive in the order of time. Samples from perf.data arrive in any order, but each after
 * all the changes up to its time. Samples from text arrive in the order of time.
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
	const struct pd_reporter *remarks; /* gets the remarks for the summary of the samples */
	uint32_t jobs;
	bool allows_partial; /* to read what is left of a recording that has lost a part */

	const char *path;	 /* for messages */
	struct timespec written; /* when it was last written to; 0 for a pipe */
	bool is_text;
	bool lacks_pids;			/* of perf.data: some samples name no process */
	bool has_callchains;			/* of perf.data: it was recorded with -g */
	bool has_clock;				/* the times of samples are real ones */
	struct pd_recorded_names files, events; /* paths, and names such as "cycles:u" */
	uint64_t malformed; /* samples that could not be read, and so never reached the consumer */

	/* Ways of recording that cannot be used in full, noted so that messages can name them. */
	bool has_hardware_trace;    /* Intel PT, CoreSight and the like */
	bool has_stack_dumps;	    /* --call-graph=dwarf */
	bool has_filtered_branches; /* -j with only some kinds of branch */

	/* An unsymbolized profile is kept whole, since its base address follows from all of it. */
	PD_VEC(struct pd_unsymbolized_line) unsymbolized;
	bool has_named_contexts; /* its contexts hold function names, which are not read */
};

static inline void pd_recording_deinit(struct pd_recording *recording)
{
	pd_recorded_names_deinit(&recording->files);
	pd_recorded_names_deinit(&recording->events);
	pd_vec_free(&recording->unsymbolized);
}
