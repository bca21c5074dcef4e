/* A BOLT profile's probes as a sample profile, for --check-profile. */
#pragma once
#include "pgo/bolt/profile.h"
#include "pgo/profile/profile.h"

/**
 * Converts the profile. Each probe gets the count of its block. It refuses a profile without
 * probes.
 */
PD_MUST_USE struct pd_error *pd_bolt_to_profile(const struct pd_bolt_profile *bolt,
						struct pd_profile *ret);
