/*
 * Turns one sample's branch records into runs and branches. Between the target of one branch and
 * the source of the next, the code ran straight: a->b followed by c->d gives the run b-c.
 *
 * The call stack gives the context only at the moment of the sample. So the branches are replayed
 * from the newest to the oldest, undoing each: a call pops a frame, and a return pushes the call
 * that it returned to. With the stack [main] and a newest branch that returns from f to main, the
 * run before that branch is in the context [main calls f].
 */
#pragma once
#include "pgo/samples/sample.h"
#include "pgo/samples/sums.h"

/** Counts the sample in the empty context. */
void pd_count_flat(struct pd_sums *sums, struct pd_sample *sample);
/** Replays the branches backwards from the call stack, which is not empty. */
void pd_count_in_context(struct pd_sums *sums, struct pd_sample *sample);
/** The calls that led to the instruction, as far as the stack makes sense. */
uint32_t pd_context_of_stack(struct pd_sums *sums, const struct pd_sample *sample);
/** For a hit: notes each place outside the binary that comes right after one of its calls. */
void pd_note_outside_frames(struct pd_sums *sums, const struct pd_sample *sample);
/** For a hit: notes each place from which the binary was entered, and where its stack ends. */
void pd_note_outside_callers(struct pd_sums *sums, const struct pd_sample *sample);
