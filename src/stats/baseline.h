/*
 * A baseline: the ratios and sums of an earlier build, with which those of a new one are compared.
 * It may have several files, so each new file has to be paired with the same file of the earlier
 * build.
 */
#pragma once
#include "base/sort.h"
#include "stats/stats.h"

/** What reports call all the files of a run together. */
#define PD_TOTAL_NAME "(total)"

#define PD_UNKNOWN_IN_BASELINE "it is unknown in the baseline"

/** One ratio, or the sum of one key, which is only a numerator. */
struct pd_measure {
	struct pd_bytes name;
	bool is_from_profile; /* it was found by checking a profile, and not read in .llvm_stats */
	struct pd_ratio value;
	bool is_of_member; /* private: it is one member's part of an archive's value */
};

/** What the baseline has of one file, or of its total. */
struct pd_baseline_file {
	struct pd_bytes path;
	PD_VEC(struct pd_measure) measures;
	const char *why_none; /* set if the baseline lacks the file, or passed it over */
	bool is_passed_over;
	bool is_member; /* of an archive, which has an entry too */
};

/** Zero-initialised is empty. It has copies of the text. */
struct pd_baseline {
	PD_VEC(struct pd_baseline_file) files;
	bool has_measures;

	/* private */
	const struct pd_baseline_file *sole; /* the one file or total that it has, or NULL */
	struct pd_u64map by_path;
	PD_VEC(struct pd_keyed) by_name;
	struct pd_arena text;
};

PD_MUST_USE struct pd_error *pd_baseline_add(struct pd_baseline *baseline, struct pd_bytes path,
					     struct pd_measure measure);
/** Adds a file that the earlier report left out, for having neither probes nor stats. */
PD_MUST_USE struct pd_error *pd_baseline_add_passed_over(struct pd_baseline *baseline,
							 struct pd_bytes path);
/** Makes the baseline ready to be searched. Call it once, after the last pd_baseline_add. */
PD_MUST_USE struct pd_error *pd_baseline_finish(struct pd_baseline *baseline);
void pd_baseline_deinit(struct pd_baseline *baseline);

/**
 * The baseline's entry for the file at `path`, which may be PD_TOTAL_NAME; never NULL. A baseline
 * of one file fits any run of one file. Otherwise it is the file of the same name, not
 * counting the version after ".so". Of several such, it is the one whose directories end most
 * alike.
 */
const struct pd_baseline_file *pd_baseline_find(const struct pd_baseline *baseline,
						const char *path, bool is_only_file);

/** A file of the new build. */
struct pd_compared_file {
	const char *path;
	bool is_passed_over;
};

/**
 * Refuses to compare totals if the baseline passed over a file that counts now, as when that was
 * stripped. All its samples would seem to have been lost before.
 */
PD_MUST_USE struct pd_error *pd_baseline_require_whole(const struct pd_baseline *baseline,
						       const struct pd_compared_file *files,
						       size_t count);

/**
 * The value of one measure. If the file has no such measure, the result is `unknown`, and says why.
 */
struct pd_ratio pd_baseline_value(const struct pd_baseline_file *file, struct pd_bytes name,
				  bool is_from_profile);
