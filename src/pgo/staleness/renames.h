/*
 * Was this function renamed? For a function that a profile has and a build lacks, this finds the
 * likeliest new name and says how sure that is. --check-profile reports the answer, and
 * --fix-profile applies it where it is certain. rename_evidence.c gives the rules.
 */
#pragma once
#include "base/sort.h"
#include "pgo/staleness/rust_hashes.h"

enum pd_rename_evidence {
	PD_NO_RENAME,
	PD_SAME_STEM,	   /* the names differ only in their ".__uniq." suffix */
	PD_SAME_RUST_PATH, /* they differ only in their Rust hashes */
	PD_SAME_CHECKSUM,
	PD_SAME_CALL, /* an unchanged caller calls it instead, and its checksum is another */
	PD_ASKED_FOR, /* by the user */
};

/** Whether a rename is certain or, if it is not, why. */
enum pd_rename_verdict {
	PD_RENAME_UNCONFIRMED, /* no call, and no pair of unchanged functions, confirms it */
	PD_RENAME_AMBIGUOUS,   /* the evidence fits several functions or source files */
	PD_RENAME_NOT_MOVED,   /* one of the suffixes is absent, or is in use on both sides */
	PD_RENAME_FILE_ABSENT, /* half or more of the old source file is not in the build at all */
	PD_RENAME_TRIVIAL,     /* the checksum is of a single block, as many functions have */
	PD_RENAME_EDITED,      /* the checksums differ */
	PD_RENAME_NEEDS_CALLS, /* only calls can confirm it, and they were not compared */
	PD_RENAME_CERTAIN,
};

struct pd_rename {
	struct pd_bytes name; /* the new one; valid as long as the pd_renames */
	enum pd_rename_evidence evidence;
	enum pd_rename_verdict verdict;
	size_t candidates; /* how many functions the evidence fits */
	/* More than a checksum points to it: the stem of its name, or a call. */
	bool is_corroborated;
	/* It is corroborated, or has a checksum with branches that no other function has. */
	bool is_likely;
};

/** The functions of a profile and of a build. Set `profile`; the rest starts zeroed. */
struct pd_renames {
	const struct pd_profile *profile;

	/* private */
	struct pd_old_function *olds;		      /* one for each of the profile's names */
	PD_VEC(struct pd_new_function) news;	      /* the build's functions */
	PD_VEC(struct pd_source_file) files;	      /* one for each suffix, on either side */
	struct pd_u64map by_guid, by_suffix;	      /* into `news` and `files` */
	PD_VEC(struct pd_keyed) by_stem, by_checksum; /* the `news` that have no profile */
	struct pd_u64map sole_with_checksum;	      /* a link into `news` for each checksum */
	struct pd_rust_hashes rust;
	struct pd_arena text;
	bool has_compared_calls;
};

/**
 * Adds a function of the build. Its checksum is 0 if unknown. Unless `copy`, it borrows the name.
 */
PD_MUST_USE struct pd_error *pd_renames_add(struct pd_renames *renames, struct pd_desc function,
					    bool copy);
/**
 * Weighs the evidence. Call it once, after the last pd_renames_add. If `files` is not NULL, their
 * calls are compared with the profile's as well, which is slower and needs the whole profile.
 */
PD_MUST_USE struct pd_error *pd_renames_match(struct pd_renames *renames,
					      const struct pd_binary_list *files);
/** What became of `old`, which is one of the profile's names or an item of its symbol list. */
PD_MUST_USE struct pd_error *pd_renames_find(struct pd_renames *renames, struct pd_profile_name old,
					     struct pd_rename *ret);
void pd_renames_deinit(struct pd_renames *renames);

/** After pd_renames_match: whether a frame or a call target has this one of the profile's names. */
bool pd_renames_is_in_use(const struct pd_renames *renames, uint32_t name);

/** How many different functions were added before this one; PD_NONE if the build lacks it. */
static inline uint32_t pd_renames_position(const struct pd_renames *renames, uint64_t guid)
{
	return pd_u64map_get(&renames->by_guid, guid);
}

/** The name of the build's function at that position. */
struct pd_bytes pd_renames_name(const struct pd_renames *renames, uint32_t position);

static inline size_t pd_renames_count(const struct pd_renames *renames)
{
	return renames->news.count;
}

/** The name in JSON: "same-checksum". NULL for PD_NO_RENAME. */
const char *pd_rename_evidence_name(enum pd_rename_evidence evidence);
/** The name in JSON: "ambiguous". */
const char *pd_rename_verdict_name(enum pd_rename_verdict verdict);
/** A clause that says why the rename is not certain. */
const char *pd_why_rename_is_uncertain(const struct pd_rename *rename);
