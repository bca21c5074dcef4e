/* Probes by address: all of them, or the answers to look-ups. */
#pragma once
#include "model/lookup.h"
#include "render/crew.h"

/** The placed probes by address, then the deleted and the unresolved ones. */
PD_MUST_USE struct pd_error *pd_render_probes(const struct pd_out *out,
					      const struct pd_listing *listing);

/** Prints the answers in order, and sets each question's `is_answered`. */
PD_MUST_USE struct pd_error *pd_render_answers(struct pd_crew *crew,
					       struct pd_questions *questions);
