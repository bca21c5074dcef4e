/*
 * --hot: the hottest functions, counting what is inlined into them, and the hottest spots in each.
 */
#pragma once
#include "pgo/profile/profile.h"
#include "pgo/samples/binaries.h"

#define PD_HOT_SPOTS 3 /* of a function */

/** A probe or, without probes, a line. */
struct pd_hot_spot {
	/*
	 * Both index pd_hot.names: the function whose code holds the spot, and the one whose source
	 * it is from. They differ in inlined code.
	 */
	uint32_t function, name;
	struct pd_profile_location location;
	pd_u128 samples;
	struct pd_frame position;

	/* private */
	/* The spot's instruction with the most samples, or 0 if unknown, and its samples. */
	uint64_t address, address_samples;
};

struct pd_hot_function {
	const char *binary; /* its path, if the list is of several; else NULL */
	uint32_t name;
	pd_u128 samples;
	struct pd_frame position;
	struct pd_hot_spot spots[PD_HOT_SPOTS];
	size_t spot_count;
};

/** Zero-initialised is empty. It borrows from the binary. */
struct pd_hot {
	PD_VEC(struct pd_hot_function) functions;
	struct pd_profile names; /* used only as a table of names */
	pd_u128 samples;	 /* of all functions */
	/* The samples of all spots. In a line-based profile that is not the functions' total. */
	pd_u128 spot_samples;
	bool by_probes;
	bool is_time;	   /* samples say where time went, and not how often code ran */
	const char *event; /* if they say where some other event occurred, its name; else NULL */

	/* private */
	PD_VEC(struct pd_hot_spot) spots;
	struct pd_u64map by_pair, by_location, by_spot;
};

/** These two list the hottest `limit` functions. The profile must have been read whole. */
PD_MUST_USE struct pd_error *pd_hot_of_profile(const struct pd_profile *profile,
					       struct pd_binary *binary, size_t limit,
					       struct pd_hot *ret);
PD_MUST_USE struct pd_error *pd_hot_of_samples(struct pd_samples *samples, struct pd_binary *binary,
					       size_t limit, struct pd_hot *ret);
/**
 * The same for all the binaries that have samples. A function has an entry for each that it is in.
 */
PD_MUST_USE struct pd_error *pd_hot_of_binaries(const struct pd_binaries *binaries, size_t limit,
						struct pd_hot *ret);
void pd_hot_deinit(struct pd_hot *hot);
