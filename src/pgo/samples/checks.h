/* What a recording that has been counted is worth, and what to do about it. */
#pragma once
#include "pgo/samples/counter.h"

/** Refuses samples that would mislead: of another build, of unlike events, or misread. */
PD_MUST_USE struct pd_error *pd_refuse_wrong_samples(const struct pd_counter *counter);

/** Why none of its samples was used; NULL if some were. */
PD_MUST_USE struct pd_error *pd_explain_no_samples(const struct pd_counter *counter);

/** Warns of what was counted or left out on weaker grounds. */
void pd_warn_of_weak_samples(const struct pd_counter *counter);

/** The name of the event whose samples are in the binary. Empty if the recording does not say. */
struct pd_bytes pd_counted_event(const struct pd_counter *counter);
