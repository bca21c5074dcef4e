/*
 * How a profile's counts are distributed, as in LLVM's ProfileSummary. If the lines with a count of
 * 500 or more hold 99% of all samples, then 500 is the count at the cutoff of 99%. The compiler
 * calls code hot or cold by comparing its count with those at the hot and cold cutoffs.
 */
#pragma once
#include "base/error.h"
#include "pgo/profile/profile.h"

/* Cutoffs are shares of all samples, in millionths. */
#define PD_CUTOFF_COUNT 16
#define PD_HOT_CUTOFF 990000
#define PD_COLD_CUTOFF 999999

/** The `lines` highest counts, down to `least`, make up the share `cutoff`. */
struct pd_summary_entry {
	uint32_t cutoff;
	uint64_t least, lines;
};

struct pd_profile_summary {
	uint64_t total, highest, highest_head, lines, functions;
	struct pd_summary_entry entries[PD_CUTOFF_COUNT]; /* ascending */
};

/** Computes the summary of a profile. The contexts of a function count as one. */
PD_MUST_USE struct pd_error *pd_profile_summarize(const struct pd_profile *profile,
						  struct pd_profile_summary *ret);

/** The least count of the first entry that reaches `cutoff`, which is at most PD_COLD_CUTOFF. */
uint64_t pd_summary_count_at(const struct pd_profile_summary *summary, uint64_t cutoff);

/**
 * How often a context was entered: its head count, or else its first line's, or else 1 if it ran.
 */
uint64_t pd_context_entries(const struct pd_profile *profile, uint32_t number);
