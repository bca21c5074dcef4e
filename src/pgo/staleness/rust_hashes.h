/*
 * The part of renames.h that follows Rust functions across a change of the hashes in their names.
 */
#pragma once
#include "base/sort.h"
#include "pgo/staleness/build.h"

/** A function of the profile or of the build. */
struct pd_hashed_function {
	struct pd_desc desc; /* its checksum is 0 if unknown */
	uint64_t stem;	     /* the GUID of its name without hashes; 0 unless it is Rust's */
	/*
	 * The next two are indices in the other side's list. A function that has kept its name has
	 * the first. Any other may get the second, a link (see link.h) to what it seems to have
	 * become or to have been: PD_NONE without evidence, and PD_SEVERAL if the evidence
	 * conflicts.
	 */
	uint32_t same_name, renamed;
};

struct pd_hashed_side {
	PD_VEC(struct pd_hashed_function) list;
	struct pd_u64map by_guid;
	/* Links into the list. */
	struct pd_u64map by_stem, by_stem_and_checksum;
};

/** Zero-initialised is empty. It borrows the names. */
struct pd_rust_hashes {
	struct pd_hashed_side old, new;
	/* The new Rust functions that no old one is for certain, by stem. */
	PD_VEC(struct pd_keyed) unclaimed;
	struct pd_sink scratch;
};

struct pd_rehashed {
	struct pd_bytes name; /* that of the first candidate; empty if the build has none */
	size_t candidates;
	bool is_certain;
	bool is_edited; /* it is the only candidate, but has another checksum */
};

/** Adds a function to `hashes->old` or `hashes->new`. False when memory runs out. */
PD_MUST_USE bool pd_rust_hashes_add(struct pd_rust_hashes *hashes, struct pd_hashed_side *side,
				    struct pd_desc function);
/** Call it once, after adding both sides. The calls are compared unless `files` is NULL. */
PD_MUST_USE struct pd_error *pd_rust_hashes_match(struct pd_rust_hashes *hashes,
						  const struct pd_profile *profile,
						  const struct pd_binary_list *files);
/** `old` is a name that the build lacks, of the profile or only of its symbol list. */
PD_MUST_USE struct pd_error *pd_rust_hashes_find(struct pd_rust_hashes *hashes,
						 struct pd_profile_name old,
						 struct pd_rehashed *ret);
void pd_rust_hashes_deinit(struct pd_rust_hashes *hashes);
