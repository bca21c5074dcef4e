/* Guesses what became of a function that a profile has and a build has not. */
#pragma once
#include "base/arena.h"
#include "base/error.h"
#include "base/sort.h"
#include "base/vec.h"

enum pd_rename_evidence {
	PD_NO_RENAME,
	PD_SAME_STEM, /* the names differ only in their ".__uniq." suffix */
	PD_SAME_CHECKSUM,
};

struct pd_rename {
	struct pd_bytes name;
	enum pd_rename_evidence evidence;
	size_t candidates; /* how many functions the evidence fits */
};

struct pd_named_function {
	struct pd_bytes name;
	uint64_t checksum; /* 0: unknown */
};

/** The build's functions that have no profile. Zero-initialised is empty. */
struct pd_renames {
	/* private */
	PD_VEC(struct pd_named_function) list;
	PD_VEC(struct pd_keyed) by_stem, by_checksum;
	struct pd_arena text;
};

/** The name is borrowed unless `copy` is set. */
PD_MUST_USE struct pd_error *pd_renames_add(struct pd_renames *renames,
					    struct pd_named_function function, bool copy);
/** Once, after the last pd_renames_add and before pd_renames_find. */
PD_MUST_USE struct pd_error *pd_renames_index(struct pd_renames *renames);
/** `lost.name` may be empty, as in a profile with MD5 names. */
struct pd_rename pd_renames_find(const struct pd_renames *renames, struct pd_named_function lost);
void pd_renames_deinit(struct pd_renames *renames);

/** A stable name: "same-checksum". NULL for PD_NO_RENAME. */
const char *pd_rename_evidence_name(enum pd_rename_evidence evidence);
