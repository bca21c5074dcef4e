/*
 * Reads llvm-profgen's unsymbolized profile, in which the samples are already summed. It has two
 * lists, each after a line with its length. A context profile repeats them under each context.
 *
 *    [0xb93 @ 0xabf]     the calls of the context, outermost first
 *      1
 *      860-871:25        the instructions from 0x860 to 0x871 ran 25 times
 *      1
 *      871->a40:25       the branch from 0x871 to 0xa40 was taken 25 times
 *
 * AutoFDO's text has a third list between the two, of sampled addresses as in "860:3". The ranges
 * already count those instructions, so it is passed over.
 */
#pragma once
#include "pgo/perf/recording.h"

/** Zero-initialised is at the start. */
struct pd_unsymbolized_reader {
	uint64_t expected;    /* the lines that the current list still lacks */
	uint32_t lists;	      /* how many the current context has begun; the first is of runs */
	bool has_context;     /* a line with a context has been read */
	bool has_branches;    /* the current list has had a branch, and so is a context's last */
	uint64_t first_fault; /* the first line that contradicts the length of a list, or 0 */
};

/** Whether the line is a context, a run or a branch. */
bool pd_is_unsymbolized_line(struct pd_bytes line);

/** Whether the line is an item of AutoFDO's list of addresses. */
bool pd_is_counted_address(struct pd_bytes line);

/** Adds a line for which one of those two holds to recording->unsymbolized. */
PD_MUST_USE struct pd_error *pd_unsymbolized_take(struct pd_unsymbolized_reader *reader,
						  struct pd_recording *recording,
						  struct pd_bytes line, uint64_t line_number);
/** Starts the next list, which is to have `count` lines. */
void pd_unsymbolized_take_count(struct pd_unsymbolized_reader *reader, uint64_t count,
				uint64_t line_number);

/** Refuses a text in which lines are missing, unless the recording allows_partial. */
PD_MUST_USE struct pd_error *pd_unsymbolized_finish(const struct pd_unsymbolized_reader *reader,
						    const struct pd_recording *recording,
						    uint64_t line_number);
