/*
 * Passes the sample records of perf.data to the recording's consumer. Most records are one sample
 * each, but two kinds are not:
 *
 * - The kernel may defer reading the user's stack until it returns there. The sample then has a
 *   cookie in place of those frames, and waits here for the record that brings them.
 * - With -e '{a,b}:S', a sample of a also has the count of b. That is a sample of b as well, whose
 *   period is what the count has grown by.
 */
#pragma once
#include "base/sink.h"
#include "pgo/perf/perf_records.h"

struct pd_sample_emitter {
	bool keeps_times; /* for pd_latest_sample_time */

	/* private */
	const struct pd_perf_header *header;
	struct pd_perf_scratch *scratch;
	struct pd_sink records; /* the samples that wait */
	PD_VEC(struct pd_waiting_sample) waiting;
	struct pd_u64map by_cookie; /* to the last of them that has it */
	size_t still_waiting;
	PD_VEC(uint64_t) counts, times; /* the latest of each counter, and of each process */
	struct pd_u64map by_counter, by_pid;
};

/**
 * Prepares an emitter. `header` is borrowed. `ret` starts zeroed, and may be deinitialised even
 * after a failure.
 */
PD_MUST_USE struct pd_error *pd_sample_emitter_init(const struct pd_perf_header *header,
						    struct pd_sample_emitter *ret);
void pd_sample_emitter_deinit(struct pd_sample_emitter *emitter);

/** Takes a PERF_RECORD_SAMPLE or a PD_RECORD_CALLCHAIN_DEFERRED, the record number `order`. */
PD_MUST_USE struct pd_error *pd_emit_samples(struct pd_sample_emitter *emitter, const char *path,
					     const struct pd_perf_record *record, uint64_t order);
/** Passes on the samples whose frames never came, without those. */
PD_MUST_USE struct pd_error *pd_emit_waiting_samples(struct pd_sample_emitter *emitter);

/** The latest time among the samples of a process that were passed on, or 0. */
uint64_t pd_latest_sample_time(const struct pd_sample_emitter *emitter, uint32_t pid);

/** Appends a copy of a record and its number to `store`. */
void pd_store_record(struct pd_sink *store, const struct pd_perf_record *record, uint64_t order);
/** The record that is stored at *at, which is moved past it. */
struct pd_perf_record pd_stored_record(const struct pd_sink *store, size_t *at, uint64_t *order);
