/* The stored index: what its writer and its reader share. probedump-formats(5) describes it. */
#pragma once
#include "object/elf/file.h"
#include "probes/records/placement.h"

#define PD_INDEX_SECTION ".probedump_index"
#define PD_INDEX_MAGIC "PDIX"
#define PD_INDEX_VERSION 1
#define PD_INDEX_PAGE_WORDS 1024

/* Each _STARTS table divides the table after it into buckets. */
enum pd_index_table {
	PD_RECORD_OFFSETS,
	PD_RECORD_ANCHORS,
	PD_RECORD_FLAGS,
	PD_RECORD_BASES,
	PD_SYMBOLS_BY_ADDRESS,
	PD_CODE_STARTS,
	PD_CODE_RECORDS,
	PD_DESCRIPTOR_STARTS,
	PD_DESCRIPTOR_OFFSETS,
	PD_NAME_STARTS,
	PD_NAME_SYMBOLS,
	PD_COPY_STARTS,
	PD_COPY_RECORDS,
	PD_INDEX_TABLES
};

/* The header's words. */
enum {
	PD_AT_MAGIC,
	PD_AT_VERSION,
	PD_AT_CHECKSUM, /* of the rest of the header, and of the pages' checksums after it */
	PD_AT_FINGERPRINT,
	PD_AT_ORIGIN, /* two words */
	PD_AT_SHIFT = PD_AT_ORIGIN + 2,
	PD_AT_TYPES,
	PD_AT_NODES = PD_AT_TYPES + 3,
	PD_AT_DELETED,
	PD_AT_UNRESOLVED_PROBES,
	PD_AT_RELATIVE,
	PD_AT_ABSOLUTE,
	PD_AT_DEPTH,
	PD_AT_REASONS,
	PD_AT_SIZES = PD_AT_REASONS + PD_REASON_COUNT,
	PD_INDEX_HEADER_WORDS = PD_AT_SIZES + PD_INDEX_TABLES
};
_Static_assert(PD_INDEX_HEADER_WORDS == 41, "another doubt or table needs another version");

/* A record's flags. Without the last two, its base is 0. */
#define PD_INDEXED_REASON 0x0fu
#define PD_INDEXED_RELATIVE 0x10u
#define PD_INDEXED_BY_KEY 0x20u /* its symbol's name is its key */
#define PD_INDEXED_SYMBOL 0x40u /* its anchor is an entry of the symbol table */
#define PD_INDEXED_BASE 0x80u	/* its anchor is a number in PD_RECORD_BASES */

/* An entry of PD_CODE_RECORDS: a record, and the first and last sixteenth of the bucket for it. */
#define PD_INDEX_RECORD_BITS 24
#define PD_INDEX_PART_BITS 4

/* In PD_COPY_RECORDS, with the low bits of a GUID: that function is in too many records to list. */
#define PD_INDEX_WIDESPREAD 0x80000000u

static inline uint32_t pd_index_bucket(uint64_t guid, uint32_t buckets)
{
	return (uint32_t)((guid >> 32) * buckets >> 32);
}

/** The file's one section of that name that is not empty; empty if there is none. */
PD_MUST_USE struct pd_error *pd_index_sole_section(struct pd_elf *elf, const char *name,
						   struct pd_section *ret);

/** A checksum of what an index depends on, but not of where in the file it is. */
PD_MUST_USE struct pd_error *pd_index_fingerprint(const struct pd_elf *elf, uint32_t *ret);
