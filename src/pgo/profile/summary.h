/* How a profile's counts are distributed, from which hot and cold follow (ProfileSummary). */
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

/** The contexts of a function count as one. */
PD_MUST_USE struct pd_error *pd_profile_summarize(const struct pd_profile *profile,
						  struct pd_profile_summary *ret);

/** The least count of the first entry that reaches `cutoff`, which is at most PD_COLD_CUTOFF. */
uint64_t pd_summary_count_at(const struct pd_profile_summary *summary, uint64_t cutoff);

/** How often a context was entered, going by its first line; 1 stands for "it ran". */
uint64_t pd_context_entries(const struct pd_profile *profile, uint32_t number);
