/*
 * --check-profile: how much of a sample profile a build can still use. A profiled function is stale
 * if the build has it with another checksum, and missing if the build lacks it. Either way its
 * samples are lost. probedump(1) gives the counting rules.
 */
#pragma once
#include "binary/binary.h"
#include "pgo/profile/profile.h"
#include "pgo/staleness/renames.h"
#include "stats/gate.h"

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
	struct pd_rename rename;
	bool is_missing;
	bool is_only_inlined; /* it has no top-level record */
};

struct pd_staleness {
	const struct pd_profile *profile;
	enum pd_profile_form form;
	bool has_checksums;
	/* Functions of a text profile that have a GUID for a name. Clang matches none of them. */
	size_t hashed_names;
	bool checks_inlinees; /* false if the build names only functions that have a symbol */

	/* Set by pd_staleness_finish. */
	struct pd_ratio ratios[PD_LOSS_COUNT];
	PD_VEC(struct pd_lost_function) lost_functions; /* the most samples lost first */

	/* private */
	struct pd_name_match *matches; /* one for each of the profile's names */
	struct pd_u64map checksum_ids, copies_by_checksum;
	struct pd_renames renames;
	struct pd_arena text;
	bool is_text;
};

/** `profile` is borrowed. `ret` may be deinitialised even after a failure. */
PD_MUST_USE struct pd_error *pd_staleness_init(struct pd_staleness *ret,
					       const struct pd_profile *profile);
/** Says that the profile was read from text. Call it before adding the first file. */
void pd_staleness_set_text(struct pd_staleness *staleness);
void pd_staleness_deinit(struct pd_staleness *staleness);

/**
 * Adds a file to the build. It must outlive `staleness` unless `copy` is set. PD_ERROR_ABSENT if it
 * has nothing to compare the profile with.
 */
PD_MUST_USE struct pd_error *pd_staleness_add(struct pd_staleness *staleness,
					      struct pd_binary *binary, bool copy);
/** Computes the ratios and the lost functions. Call it once, after adding the last file. */
PD_MUST_USE struct pd_error *pd_staleness_finish(struct pd_staleness *staleness);

const char *pd_profile_form_name(enum pd_profile_form form);
