/* Checks a recording after it was counted, and words the errors and warnings about it. */
#pragma once
#include "pgo/samples/counter.h"

/** Refuses samples that would mislead: of another build, of unlike events, or misread. */
PD_MUST_USE struct pd_error *pd_refuse_wrong_samples(const struct pd_counter *counter);

/** An error that says why the recording gave no usable samples, or NULL if it gave some. */
PD_MUST_USE struct pd_error *pd_explain_no_samples(const struct pd_counter *counter);

/** Warns of samples that were left out or reinterpreted, where that is no reason to refuse. */
void pd_warn_of_weak_samples(const struct pd_counter *counter);

/** The name of the event whose samples are in the binary. Empty if the recording does not say. */
struct pd_bytes pd_counted_event(const struct pd_counter *counter);
