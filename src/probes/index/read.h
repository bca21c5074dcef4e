/*
 * Reads words of the stored index, in place. A page's checksum is checked when it is first read.
 * After any damage, every word reads as 0 and `failure` says why, so callers test once, at the end.
 */
#pragma once
#include "object/elf/symtab.h"
#include "probes/index/digest.h"
#include "probes/index/format.h"
#include "probes/records/probe_set.h"

enum pd_index_failure {
	PD_INDEX_SOUND,
	PD_INDEX_UNKNOWN_VERSION,
	PD_INDEX_STALE,
	PD_INDEX_OUTDATED, /* of an older version, and not what the file gives now */
	PD_INDEX_OTHER_SPLIT_DWARF,
	PD_INDEX_DAMAGED,
};

struct pd_index {
	struct pd_elf *elf;
	struct pd_section bytes, probes, descriptors;
	struct pd_elf_symtab symbols;
	struct pd_index_sources sources; /* zero in version 1 */
	enum pd_index_failure failure;

	/* private */
	uint32_t version;
	const uint8_t *body;
	size_t starts[PD_INDEX_TABLES + 1]; /* in words of the body */
	uint8_t *is_checked;		    /* for each page */
};

/**
 * Checks the header, and sets `failure` if it is wrong. Whether the index is current is for
 * binary/indexing.h to say. The only error is a lack of memory, after which `ret` can still be
 * deinitialised.
 */
PD_MUST_USE struct pd_error *pd_index_open(struct pd_elf *elf, struct pd_index *ret);
void pd_index_deinit(struct pd_index *index);

/** Whether an index that has not failed is of an earlier version. */
bool pd_index_is_old(const struct pd_index *index);
/** Whether it can stand in for `fresh`, an index that was just made of the same file. */
bool pd_index_agrees(const struct pd_index *index, struct pd_bytes fresh);

/** Words that complete a sentence that starts with "the index ". */
const char *pd_index_failure_text(enum pd_index_failure failure);
/**
 * Notes a failure, unless there was an earlier one. Returns 0, which is what a failed read gives.
 */
uint32_t pd_index_fail(struct pd_index *index, enum pd_index_failure failure);

uint32_t pd_index_header(const struct pd_index *index, size_t at);
struct pd_probe_totals pd_index_totals(const struct pd_index *index);

static inline size_t pd_index_size(const struct pd_index *index, enum pd_index_table table)
{
	return index->starts[table + 1] - index->starts[table];
}

uint32_t pd_index_word(struct pd_index *index, enum pd_index_table table, size_t at);
/** The positions of one bucket's entries, in the table that follows `starts`. */
struct pd_slice pd_index_bucket_at(struct pd_index *index, enum pd_index_table starts,
				   size_t bucket);
/** The same for the bucket of a GUID. */
struct pd_slice pd_index_bucket_of(struct pd_index *index, enum pd_index_table starts,
				   uint64_t guid);
