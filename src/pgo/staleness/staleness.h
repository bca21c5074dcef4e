/*
 * --check-profile: how much of a sample profile a build can still use. A profiled function is stale
 * if the build has it with another checksum, and missing if the build lacks it. Either way its
 * samples are lost. probedump-check(1) gives the counting rules.
 */
#pragma once
#include "pgo/staleness/versions.h"
#include "stats/check.h"

enum pd_profile_form {
	PD_FORM_FLAT,	 /* one record for each function */
	PD_FORM_NESTED,	 /* calling contexts, written as inlinees */
	PD_FORM_CONTEXT, /* one record for each calling context */
};

/** A profiled function that is stale or missing. */
struct pd_lost_function {
	struct pd_profile_name name;
	pd_u128 lost; /* its records' totals, except inside another lost function's record */
	pd_u128 own;  /* the samples in its own lines, wherever its records are */
	uint64_t profile_checksum, build_checksum;
	uint64_t build_guid; /* of the function that it is or may have become; or 0 */
	struct pd_rename rename;
	bool is_missing;
	bool is_only_inlined; /* it has no top-level record */
};

struct pd_staleness {
	const struct pd_profile *profile;
	enum pd_profile_form form;
	bool has_checksums;
	/* The caller sets this before it adds files, for pd_staleness_require_one_version. */
	bool has_several_files;
	/*
	 * Functions that the build has, and that clang does not find because of the profile's
	 * format. They count as missing.
	 */
	size_t misnamed;
	size_t cut_names; /* records that rustc does not find by their legacy names; also missing */
	bool checks_inlinees; /* false if the build names only functions that have a symbol */

	/* Set by pd_staleness_finish. */
	struct pd_ratio ratios[PD_LOSS_COUNT];
	struct pd_fraction renamed; /* see struct pd_check_counts */
	/* Samples of renamed functions that clang matched by itself. No ratio has them as lost. */
	pd_u128 recovered;
	pd_u128 recovered_but_listed; /* those of them whose functions are not known */
	PD_VEC(struct pd_lost_function) lost_functions; /* the most samples lost first */
	/*
	 * The counts by the file that has the function, one for each call of pd_staleness_add. The
	 * functions that no file has go to the file with the most samples.
	 */
	PD_VEC(struct pd_check_counts) shares;

	/* private */
	struct pd_name_match *matches; /* one for each of the profile's names */
	struct pd_u64map checksum_ids, copies_by_checksum;
	struct pd_renames renames;
	struct pd_versions versions;
	PD_VEC(uint64_t) file_ends; /* how many functions `renames` had after each file */
	PD_VEC(struct pd_recovery) recoveries;
	struct pd_arena text;
	bool may_be_cut_short; /* no function has the checksum that the profile's text ends in */
};

/**
 * Starts the check of `profile`, which is borrowed. `ret` may be deinitialised even after a
 * failure.
 */
PD_MUST_USE struct pd_error *pd_staleness_init(struct pd_staleness *ret,
					       const struct pd_profile *profile);
void pd_staleness_deinit(struct pd_staleness *staleness);

/**
 * Adds a file to the build. It must outlive `staleness` unless `copy` is set. PD_ERROR_ABSENT if it
 * has nothing to compare the profile with.
 */
PD_MUST_USE struct pd_error *pd_staleness_add(struct pd_staleness *staleness,
					      struct pd_binary *binary, bool copy);
/** Adds what clang says it recovered in a file that it compiled with this profile. */
PD_MUST_USE struct pd_error *pd_staleness_add_stats(struct pd_staleness *staleness,
						    const struct pd_stats *stats);
/** Whether the files that were added lack any of the profile's functions. */
bool pd_staleness_has_missing(const struct pd_staleness *staleness);
/**
 * Whether the profile is known to be whole. If it is text without a final newline, that takes a
 * function of the added files with the checksum that it ends in.
 */
static inline bool pd_staleness_confirms_end(const struct pd_staleness *staleness)
{
	return !staleness->may_be_cut_short;
}

/** Refuses a build in which one version of a file would hide the losses of another. */
PD_MUST_USE struct pd_error *pd_staleness_require_one_version(const struct pd_staleness *staleness);

/**
 * Computes the ratios and the lost functions. Call it once, after adding the last file. If `files`
 * is not NULL, their calls are searched for renames as well, which needs the whole profile.
 */
PD_MUST_USE struct pd_error *pd_staleness_finish(struct pd_staleness *staleness,
						 const struct pd_binary_list *files);

/** The ratio that sums a finished check up. A profile by lines can only show what is missing. */
static inline const struct pd_ratio *pd_staleness_headline(const struct pd_staleness *staleness)
{
	return &staleness->ratios[staleness->has_checksums ? PD_LOSS_SAMPLES
							   : PD_LOSS_MISSING_SAMPLES];
}

const char *pd_profile_form_name(enum pd_profile_form form);
