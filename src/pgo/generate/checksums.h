/* Which checksum a profile gives a function, where several functions have its name. */
#pragma once
#include "binary/binary.h"
#include "pgo/profile/profile.h"
#include "probes/records/probe_set.h"

/**
 * Gives every frame the checksum of its function. `set` has the probes of the code that ran. Warns
 * where the descriptor may be that of a namesake.
 */
PD_MUST_USE struct pd_error *pd_assign_checksums(struct pd_binary *binary,
						 const struct pd_probe_set *set,
						 struct pd_profile *profile);
