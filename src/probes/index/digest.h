/*
 * Digests of everything that an index is made from. The index stores them, and is used only while
 * they still hold.
 */
#pragma once
#include "object/dwarf/dwarf.h"
#include "probes/records/placement.h"

struct pd_digest {
	uint8_t bytes[16];
};

struct pd_unit_numbers {
	uint32_t *items;
	size_t count, capacity;
};

/** What an index was made from. */
struct pd_index_sources {
	bool has_dwarf;			/* placement asked DWARF, so `file` covers that too */
	struct pd_digest file;		/* from pd_digest_file */
	struct pd_digest split;		/* from pd_digest_split_units */
	uint64_t dead[PD_REASON_COUNT]; /* records by their reason, so that none is warned of */
	/* The units that placement sought in .dwo and .dwp files, whether it found them or not. */
	struct pd_unit_numbers split_units;
};

static inline void pd_index_sources_deinit(struct pd_index_sources *sources)
{
	pd_vec_free(&sources->split_units);
}

static inline bool pd_digest_equal(struct pd_digest a, struct pd_digest b)
{
	return !memcmp(a.bytes, b.bytes, sizeof(a.bytes));
}

struct pd_digest pd_digest_of(struct pd_bytes bytes);

/**
 * Computes a digest of every byte of the file that scanning and placement read. It does not depend
 * on where in the file the sections are, or on `jobs`.
 */
PD_MUST_USE struct pd_error *pd_digest_file(struct pd_elf *elf, bool with_dwarf, uint32_t jobs,
					    struct pd_digest *ret);

/**
 * Computes a digest of what placement can learn from those units. `dwarf` may be NULL if there are
 * none.
 */
PD_MUST_USE struct pd_error *pd_digest_split_units(struct pd_dwarf *dwarf,
						   const struct pd_unit_numbers *units,
						   struct pd_digest *ret);

/**
 * Computes the sources of a file that was just placed. `dwarf` is what placement opened, or NULL.
 */
PD_MUST_USE struct pd_error *pd_index_sources_of(struct pd_elf *elf, struct pd_dwarf *dwarf,
						 uint32_t jobs, struct pd_index_sources *ret);
