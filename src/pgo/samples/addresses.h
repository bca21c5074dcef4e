/*
 * Finds the addresses of one sample in the binaries that are counted. That takes two steps. An
 * address first becomes a place in one of the recording's files, which shows the binaries that the
 * sample touches. Then, for each of those in turn, the places become offsets of its instructions.
 */
#pragma once
#include "pgo/samples/locator.h"
#include "pgo/samples/sample.h"

/** It is used for one sample after another. Set the first member; the rest starts zeroed. */
struct pd_addresses {
	struct pd_locator *locator;

	struct pd_sample sample;
	PD_VEC(uint32_t) touched; /* the counted binaries in which the sample has an address */
	/* Stacks in text whose first frame names no file, and looks like an offset in a binary. */
	uint64_t bare_offsets;
	bool out_of_memory;

	/* private */
	uint64_t number;	       /* of the current sample, from 1 */
	PD_VEC(uint64_t) last_touched; /* for each binary, the last sample that touched it */
};

void pd_addresses_deinit(struct pd_addresses *addresses);

/**
 * Goes on to the next sample, and gives the place where it was taken. The stack of a sample with
 * branch records is placed only `with_stack`. Of its branches, only the first binary is noted here;
 * pd_locate_branches adds the others to `touched`. False when memory runs out.
 */
PD_MUST_USE bool pd_addresses_start(struct pd_addresses *addresses, const struct pd_raw_sample *raw,
				    bool with_stack, struct pd_file_place *ret);

/**
 * Fills sample.stack with offsets in one binary. Returns whether the innermost frame is in the
 * binary, but where no instruction starts.
 */
bool pd_locate_stack(struct pd_addresses *addresses, struct pd_samples *samples);

/**
 * Fills sample.branches with those that have an end in the binary, and counts them in
 * sample.summary. Returns how many have an end where no instruction starts.
 */
size_t pd_locate_branches(struct pd_addresses *addresses, struct pd_samples *samples,
			  const struct pd_raw_sample *raw);

/** Adds the sample's stack to those across all binaries. False when memory runs out. */
PD_MUST_USE bool pd_add_to_stacks(struct pd_addresses *addresses);

/** The file that a place is in. All unmapped addresses count as one file. */
PD_INLINE struct pd_recorded_file *pd_file_of_place(struct pd_binaries *binaries,
						    struct pd_file_place place)
{
	return place.file == PD_NONE ? &binaries->unmapped : &binaries->files.items[place.file];
}
