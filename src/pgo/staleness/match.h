/* The state that the files behind staleness.h share. Only this folder includes it. */
#pragma once
#include "pgo/staleness/renames.h"

struct pd_staleness;

/** What the build and the profile say of one of the profile's names. */
struct pd_name_match {
	struct pd_bytes name;	   /* in the build, if the profile has only its GUID */
	uint64_t checksum;	   /* of its first descriptor */
	uint64_t profile_checksum; /* of its last frame that has one */
	uint64_t build_guid;	   /* of the function that it is or may have become; or 0 */
	/* How many descriptors it has: one for each module that defines it. */
	uint32_t copies;
	uint32_t file; /* whose share it counts in */
	bool is_profiled;
	bool is_misnamed;  /* the build has it, but the profile's format hides that from clang */
	bool is_cut;	   /* rustc finds only its inlined copies; see pd_is_cut_by_rustc */
	bool is_recovered; /* it is missing, and clang matched it with its new name */
	struct pd_rename *rename; /* if it is missing and may have been renamed */

	/* Set anew by each pd_count_losses. */
	struct pd_name_tally {
		pd_u128 missing;	/* its samples, except inside another missing function */
		uint32_t lost_function; /* its index in lost_functions plus 1, or 0 */
		bool is_top_level, is_inlined;
		bool is_stale, is_stale_inlined;
	} tally;
};

/** The renamed functions that clang matched with their old names, in one module. */
struct pd_recovery {
	uint64_t samples, functions;
};

/** Goes through the profile and fills lost_functions, shares and the tallies. In count.c. */
PD_MUST_USE struct pd_error *pd_count_losses(struct pd_staleness *staleness);
/** Takes what clang recovered out of what pd_count_losses found. In recovered.c. */
PD_MUST_USE struct pd_error *pd_discount_recovered(struct pd_staleness *staleness);
