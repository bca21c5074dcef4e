/*
 * Which functions ran. Samples show that in several ways, and llvm-profgen's steps, which ours must
 * match, do not all accept the same ones. So each caller names the signs that count for it.
 */
#pragma once
#include "pgo/samples/samples.h"

/** The signs that code ran, to be combined with |. */
enum pd_execution_sign {
	PD_STARTS_RUN = 1 << 0,	 /* a run starts in it */
	PD_ENDS_BRANCH = 1 << 1, /* a branch leaves or enters it */
	PD_HAS_HIT = 1 << 2,	 /* a timer sample fell in it */
	PD_IS_CALLER = 1 << 3,	 /* it has a call that is on a stack */
};

/**
 * For each region of the samples' code map, whether it shows any of the signs. To be freed; NULL
 * when memory runs out.
 */
bool *pd_executed_regions(const struct pd_samples *samples, uint32_t signs);

/**
 * Appends the code of the functions that show any of the signs, a range for each symbol and in the
 * order of addresses. If one fragment of a split function ran, all of its fragments are included.
 */
PD_MUST_USE struct pd_error *pd_executed_functions(const struct pd_samples *samples, uint32_t signs,
						   struct pd_ranges *ret);

/** What a flat profile lists: every run, and all of each function in which one starts. Merged. */
PD_MUST_USE struct pd_error *pd_profiled_code(const struct pd_samples *samples,
					      struct pd_ranges *ret);

/** The GUID that a function shares with the fragments that were split off it, such as f.cold. */
uint64_t pd_symbol_family(const struct pd_symbol *symbol);
