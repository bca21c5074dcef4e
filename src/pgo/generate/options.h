/* What kind of profile to make. */
#pragma once
#include "binary/binary.h"

/** The count from which code is hot, or up to which it is cold. */
struct pd_threshold {
	uint64_t count;
	bool is_given; /* `count` is set, and `cutoff` unused */
	/* Take the lowest of the highest counts that make up this many millionths of all samples.
	 */
	uint32_t cutoff;
};

struct pd_profgen_options {
	bool with_contexts;
	bool preinlines; /* needs contexts; also infers tail calls and compresses recursion */
	bool by_lines;	 /* even if there are probes */
	bool trims_cold, sums_totals, lists_symbols;
	uint32_t max_callers;  /* in a context; 0 for any number */
	uint32_t merged_depth; /* the frames that cold contexts are cut to; 0 leaves them whole */
	uint64_t inline_bytes; /* --preinline-limit */
	struct pd_threshold hot, cold;
};

/** What llvm-profgen does unless told otherwise. */
struct pd_profgen_options pd_profgen_defaults(void);

bool pd_profiles_by_probes(struct pd_binary *binary, const struct pd_profgen_options *options);
