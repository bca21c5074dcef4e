/*
 * Gives each function of a profile its CFG checksum, from the binary's descriptors.
 *
 * Several functions can have one name: static ones of different files, or a weak function and the
 * one that overrides it. Each has a descriptor with the same GUID, and nothing ties a descriptor to
 * a record. But both come in the order of the link, so if the second record of a name is the one
 * that ran, the second descriptor is its own.
 */
#pragma once
#include "binary/binary.h"
#include "pgo/profile/profile.h"
#include "probes/records/probe_set.h"

/**
 * Gives every frame the checksum of its function. `set` has the probes of the code that ran. Warns
 * where the descriptor may be that of another function with the same name.
 */
PD_MUST_USE struct pd_error *pd_assign_checksums(struct pd_binary *binary,
						 const struct pd_probe_set *set,
						 struct pd_profile *profile);
