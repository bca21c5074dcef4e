/* Checks a recording after it was counted: are its samples of these binaries, and alike? */
#pragma once
#include "pgo/samples/counter.h"

/** Refuses samples that would mislead: of another build, of unlike events, or misread. */
PD_MUST_USE struct pd_error *pd_refuse_wrong_samples(const struct pd_counter *counter);

/** Adds to the summary what was assumed, or left out for a reason that its counts do not show. */
void pd_remark_on_samples(const struct pd_counter *counter);

/** The event whose samples are in the binaries, or PD_NONE if the recording does not say. */
uint32_t pd_counted_event(const struct pd_counter *counter);
