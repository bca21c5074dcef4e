/* The hottest functions, with what is inlined into them, and the hottest places in each. */
#pragma once
#include "pgo/profile/profile.h"
#include "pgo/samples/samples.h"

#define PD_HOT_SPOTS 3 /* of a function */

/** A probe or, without probes, a line. */
struct pd_hot_spot {
	uint32_t function, name; /* the function that holds it, and the one whose probe it is */
	struct pd_profile_location location;
	pd_u128 samples;
	struct pd_frame position;

	/* private */
	uint64_t address, at_address; /* of the instruction with the most samples; 0 if unknown */
};

struct pd_hot_function {
	uint32_t name;
	pd_u128 samples;
	struct pd_frame position;
	struct pd_hot_spot spots[PD_HOT_SPOTS];
	size_t spot_count;
};

/** Zero-initialised is empty. It borrows from the binary. */
struct pd_hot {
	PD_VEC(struct pd_hot_function) functions;
	struct pd_profile names; /* has nothing but them */
	pd_u128 samples;	 /* of all functions */
	pd_u128 spot_samples;	 /* of all spots, which differs in a profile by lines */
	bool by_probes;
	bool is_time; /* samples say where time went, and not how often code ran */

	/* private */
	PD_VEC(struct pd_hot_spot) spots;
	struct pd_u64map by_pair, by_location, by_spot;
};

/** The profile must have been read whole. */
PD_MUST_USE struct pd_error *pd_hot_of_profile(const struct pd_profile *profile,
					       struct pd_binary *binary, size_t most,
					       struct pd_hot *ret);
PD_MUST_USE struct pd_error *pd_hot_of_samples(struct pd_samples *samples, struct pd_binary *binary,
					       size_t most, struct pd_hot *ret);
void pd_hot_deinit(struct pd_hot *hot);
