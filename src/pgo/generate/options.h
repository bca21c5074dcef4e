/* What kind of profile to make. */
#pragma once
#include "binary/binary.h"

/** A count, or else the least count among those that make up a share of all samples. */
struct pd_threshold {
	uint64_t count;
	uint32_t cutoff; /* in millionths */
	bool is_given;	 /* the count is */
};

struct pd_profgen_options {
	bool with_contexts;
	bool preinlines; /* needs contexts; also infers tail calls and compresses recursion */
	bool by_lines;	 /* even if there are probes */
	bool trims_cold, sums_totals, lists_symbols;
	uint32_t max_callers;  /* in a context; 0 for any number */
	uint32_t merged_depth; /* what cold contexts are cut to; 0 leaves them */
	uint64_t inline_bytes;
	struct pd_threshold hot, cold;
};

/** What llvm-profgen does unless told otherwise. */
struct pd_profgen_options pd_profgen_defaults(void);

bool pd_profiles_by_probes(struct pd_binary *binary, const struct pd_profgen_options *options);
