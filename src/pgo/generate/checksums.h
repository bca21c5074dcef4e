/*
 * Gives each function of a profile its CFG checksum, from the binary's descriptors.
 *
 * Several functions can have one name: static ones of different files, or a weak function and the
 * one that overrides it. Each has a descriptor with the same GUID, and nothing ties a descriptor to
 * a record. But both come in the order of the link, so if the second record of a name is the one
 * that ran, the second descriptor is its own.
 *
 * A profile holds one function of a name, which is here the hottest. Code that has another
 * checksum, or one that cannot be told, is left out: its counts would land on the wrong blocks.
 */
#pragma once
#include "binary/binary.h"
#include "pgo/profile/profile.h"
#include "pgo/samples/samples.h"
#include "probes/records/probe_set.h"

/**
 * Maps the GUID of each function in `set` to the index of its descriptor. Sets `is_omitted` for the
 * nodes that may not have that descriptor's checksum, and warns of them.
 */
PD_MUST_USE struct pd_error *pd_choose_descriptors(struct pd_binary *binary,
						   const struct pd_samples *samples,
						   const struct pd_probe_set *set, bool *is_omitted,
						   struct pd_u64map *ret);

/** Gives every frame the checksum of the descriptor that was chosen for its function. */
void pd_assign_checksums(const struct pd_descriptors *names, const struct pd_u64map *chosen,
			 struct pd_profile *profile);
