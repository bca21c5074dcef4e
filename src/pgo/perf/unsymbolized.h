/*
 * llvm-profgen's unsymbolized profile: under each "[CONTEXT]", or once, a count and that many
 * "FIRST-LAST:N", then a count and that many "FROM->TO:N".
 */
#pragma once
#include "pgo/perf/recording.h"

/** Zero-initialised is at the start. */
struct pd_unsymbolized_reader {
	uint64_t expected; /* lines of the current list */
	bool is_in_runs;   /* so the count of branches is still to come */
	bool has_open_context;
	uint64_t first_fault; /* the line at which a count first did not hold, or 0 */
};

/** Whether the line is a context, a run or a branch. */
bool pd_is_unsymbolized_line(struct pd_bytes line);

PD_MUST_USE struct pd_error *pd_unsymbolized_take(struct pd_unsymbolized_reader *reader,
						  struct pd_recording *recording,
						  struct pd_bytes line, uint64_t line_number);
void pd_unsymbolized_take_count(struct pd_unsymbolized_reader *reader, uint64_t count,
				uint64_t line_number);

/** Warns if lines are missing. */
void pd_unsymbolized_finish(const struct pd_unsymbolized_reader *reader,
			    const struct pd_recording *recording, uint64_t line_number);
