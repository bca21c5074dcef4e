/* The contents of .llvm_stats as modules, sums and staleness ratios. */
#pragma once
#include "base/arena.h"
#include "base/u64map.h"
#include "base/vec.h"
#include "stats/decode.h"

/** A file's pairs, grouped into modules: the object files that were linked into it. */
struct pd_stats {
	PD_VEC(struct pd_stat_pair) pairs; /* in section order; they borrow the sections' bytes */
	/* The index of each module's first pair. Boundaries are inferred: nothing marks them. */
	PD_VEC(size_t) modules;
	size_t repeats;	       /* modules whose second count, by an LTO link, is left out */
	bool has_repeats_left; /* there are such counts, but not all can be told apart */
	/*
	 * The labels, which are not among `pairs`. A section of labels alone is one module without
	 * pairs.
	 */
	PD_VEC(struct pd_stat_pair) labels;
	struct pd_arena label_text; /* private */
};

PD_MUST_USE struct pd_error *pd_stats_load(const struct pd_section *sections, size_t count,
					   struct pd_stats **ret);
void pd_stats_destroy(struct pd_stats *stats);
PD_DEFINE_AUTO(pd_stats)

/** The key's place, from 1, in the order in which clang writes a module; 0 if it is not clang's. */
uint32_t pd_stat_rank(struct pd_bytes key);

/** One past the index of the module's last pair. */
static inline size_t pd_stats_module_end(const struct pd_stats *stats, size_t module)
{
	return module + 1 < stats->modules.count ? stats->modules.items[module + 1]
						 : stats->pairs.count;
}

/** The sum of one key's values. */
struct pd_stat_sum {
	struct pd_bytes key;
	pd_u128 value;
	uint64_t numbers,
		non_numbers; /* how many of its values are numbers, and how many are not */
};

/** Sums over modules and files, with copies of the text. Zero-initialised is empty. */
struct pd_stat_sums {
	PD_VEC(struct pd_stat_sum) keys;	 /* in first-seen order */
	PD_VEC(struct pd_stat_pair) non_numbers; /* the pairs whose value is damaged */
	PD_VEC(struct pd_stat_pair) labels; /* each different one once; they are not in `keys` */
	uint64_t modules;
	/*
	 * Modules that have call-site samples and no total to divide them by, as clang 19 and later
	 * write for a line-based profile.
	 */
	uint64_t modules_without_total;

	/* private */
	struct pd_u64map by_key, by_label;
	struct pd_arena text;
};

/** Adds the modules from `first` up to, not including, `end`. The labels go with the last. */
PD_MUST_USE struct pd_error *
pd_stat_sums_add(struct pd_stat_sums *sums, const struct pd_stats *stats, size_t first, size_t end);
/** The sum of a key, or NULL if no module has it. */
const struct pd_stat_sum *pd_stat_sums_find(const struct pd_stat_sums *sums, struct pd_bytes key);
void pd_stat_sums_deinit(struct pd_stat_sums *sums);

enum pd_ratio_id {
	PD_STALE_FUNCTIONS,
	PD_STALE_SAMPLES,
	PD_STALE_CALLSITES,
	PD_STALE_CALLSITE_SAMPLES,
	/* What stale-profile matching recovered. Only clang 19 and later write these. */
	PD_RECOVERED_CALLSITES,
	PD_RECOVERED_CALLSITE_SAMPLES,
	PD_RECOVERED_FUNCTIONS,
	PD_RECOVERED_FUNCTION_SAMPLES,
	PD_RATIO_COUNT,
};

struct pd_ratio {
	const char *name; /* "stale-functions" */
	pd_u128 numerator, denominator;
	bool has_numerator, has_denominator; /* whether the file stores them */
	const char *unknown;		     /* static text: why there is no percentage; or NULL */
};

const char *pd_ratio_name(enum pd_ratio_id id);
/** Static text that says why the ratio is over 100%; NULL if it is not. */
const char *pd_ratio_note(const struct pd_ratio *ratio);
/** Computes a ratio from the keys of clang 16 and of later versions alike. */
struct pd_ratio pd_stat_ratio(const struct pd_stat_sums *sums, enum pd_ratio_id id);
