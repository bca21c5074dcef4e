/*
 * Turns runs and branches into a sample profile, by the rules of llvm-profgen, which
 * probedump-samples(7) states. They are first counted on probes (generate_probes.c) or on DWARF's
 * lines (generate_lines.c), and then finish.c reshapes the result.
 */
#pragma once
#include "pgo/generate/paths.h"
#include "pgo/samples/binaries.h"

/** The count from which code is hot, or up to which it is cold. */
struct pd_threshold {
	uint64_t count;
	bool is_given; /* `count` is set, and `cutoff` unused */
	/*
	 * Take the lowest of the highest counts that make up this many millionths of all samples.
	 */
	uint32_t cutoff;
};

struct pd_profgen_options {
	bool with_contexts;
	bool preinlines; /* needs contexts; also infers tail calls and compresses recursion */
	bool by_lines;	 /* even if there are probes */
	bool is_folded;	 /* only the names of the frames will be written */
	bool trims_cold, sums_totals, lists_symbols;
	uint32_t max_callers;  /* in a context; 0 for any number */
	uint32_t merged_depth; /* the frames that cold contexts are cut to; 0 leaves them whole */
	uint64_t inline_bytes; /* --preinline-limit */
	struct pd_threshold hot, cold;
};

/** What llvm-profgen does unless told otherwise. */
struct pd_profgen_options pd_profgen_defaults(void);

bool pd_profiles_by_probes(struct pd_binary *binary, const struct pd_profgen_options *options);

/**
 * Makes the profile of one binary. `ret` starts zeroed. The contexts of `samples` may gain frames.
 */
PD_MUST_USE struct pd_error *pd_profile_generate(struct pd_samples *samples,
						 const struct pd_profgen_options *options,
						 struct pd_profile *ret);

/** The same for all the binaries that have samples, as one profile. */
PD_MUST_USE struct pd_error *pd_profile_generate_all(const struct pd_binaries *binaries,
						     const struct pd_profgen_options *options,
						     struct pd_profile *ret);

/* The rest is shared by the files of this folder. The two ways of counting fill paths->profile. */

PD_MUST_USE struct pd_error *pd_generate_by_probes(struct pd_binary *binary,
						   const struct pd_samples *samples,
						   struct pd_paths *paths);
PD_MUST_USE struct pd_error *pd_generate_by_lines(struct pd_binary *binary,
						  const struct pd_samples *samples,
						  bool needs_lines, struct pd_paths *paths);

/**
 * Raises each call site's count to the sum of its targets; like llvm-profgen, not in inlined
 * frames.
 */
void pd_raise_to_targets(struct pd_profile *profile);
/**
 * llvm-profgen's later passes: pre-inlines, trims, merges and nests, as far as `options` ask. The
 * profile is that of the `count` binaries whose samples are listed.
 */
PD_MUST_USE struct pd_error *pd_profile_finish(struct pd_samples *const *list, size_t count,
					       const struct pd_profgen_options *options,
					       struct pd_profile *profile);
