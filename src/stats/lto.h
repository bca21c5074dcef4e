/* Modules of .llvm_stats that are counted twice, by the compiler and again by the LTO link. */
#pragma once
#include "stats/stats.h"

/** For a message: a format that takes stats->repeats and its plural ending. */
#define PD_LEFT_OUT_REPEATS \
	"left out the second count of %zu module%s that LTO counted twice; give -persist-profile-staleness to the compiler only"

/**
 * Removes the link's counts if it can tell them apart, and sets `repeats` or `has_repeats_left`.
 */
void pd_drop_lto_repeats(struct pd_stats *stats);

/** Refuses stats of which some are counted twice. */
PD_MUST_USE struct pd_error *pd_require_counted_once(const struct pd_stats *stats,
						     const char *path);
