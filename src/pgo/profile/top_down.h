/* The order in which the pre-inliner takes functions: callers first. */
#pragma once
#include "pgo/profile/order.h"

/** How often a context was entered from its caller: the higher of the call's count and its own. */
uint64_t pd_context_calls(const struct pd_profile *profile, uint32_t number);

/**
 * Fills an empty list with all names, callers first. Only calls that ran more than `cold` times
 * count, or all if that is 0. False when memory runs out.
 */
PD_MUST_USE bool pd_top_down_order(const struct pd_profile *profile, uint64_t cold,
				   struct pd_frame_list *ret);
