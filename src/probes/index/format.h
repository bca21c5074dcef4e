/*
 * The stored index, which lets a look-up skip the scan and the placement of the whole section.
 *
 * It saves each record's offset and place, and has four hash tables: from an address to records,
 * and from a GUID to descriptors, to symbols, and to the records that hold that function. To find
 * the probes at 0x1234, a reader takes the bucket of that address, gets the numbers of a few
 * records from it, and decodes just those from .pseudo_probe.
 *
 * The section is 32-bit words: a header, a checksum for each page of the tables, the tables, and
 * what they were made from.
 * This file has what the writer and the reader share. probedump-formats(5) gives the layout.
 */
#pragma once
#include "object/elf/file.h"
#include "probes/records/placement.h"

#define PD_INDEX_SECTION ".probedump_index"
#define PD_INDEX_MAGIC "PDIX"
/*
 * It must also rise when placement's rules change. An older index is then used only where the
 * present rules give the same tables. Version 1 has no sources.
 */
#define PD_INDEX_VERSION 2
#define PD_INDEX_PAGE_WORDS 1024

/**
 * The tables, in their order in the file. A hash table is two of them: the entries, one bucket
 * after another, and before that a _STARTS table with the position at which each bucket starts.
 */
enum pd_index_table {
	PD_RECORD_OFFSETS, /* for each record, where it is in .pseudo_probe */
	PD_RECORD_ANCHORS, /* for each record, a symbol or a base, as its flags say */
	PD_RECORD_FLAGS,   /* a byte for each record */
	PD_RECORD_BASES,   /* 64-bit addresses, in two words each */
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

/** The positions of the header's words. */
enum {
	PD_AT_MAGIC,
	PD_AT_VERSION,
	PD_AT_CHECKSUM,	    /* of the rest of the header, and of the pages' checksums after it */
	PD_AT_SOURCES_SIZE, /* in words; in version 1, a checksum that is no longer read */
	PD_AT_ORIGIN,	    /* the address at which the first bucket of code starts, in two words */
	PD_AT_SHIFT = PD_AT_ORIGIN + 2, /* a bucket of code has 2^shift bytes */
	PD_AT_TYPES, /* from here to the reasons: the members of pd_probe_totals */
	PD_AT_NODES = PD_AT_TYPES + 3,
	PD_AT_DELETED,
	PD_AT_UNRESOLVED_PROBES,
	PD_AT_RELATIVE,
	PD_AT_ABSOLUTE,
	PD_AT_DEPTH,
	PD_AT_REASONS,
	PD_AT_SIZES = PD_AT_REASONS + PD_REASON_COUNT, /* of each table, in words */
	PD_INDEX_HEADER_WORDS = PD_AT_SIZES + PD_INDEX_TABLES
};
_Static_assert(PD_INDEX_HEADER_WORDS == 41, "another reason or table needs another version");

/** The positions of the words after the tables, which hold a pd_index_sources. */
enum {
	PD_AT_HAS_DWARF,
	PD_AT_FILE_DIGEST,
	PD_AT_SPLIT_DIGEST = PD_AT_FILE_DIGEST + 4,
	PD_AT_DEAD_RECORDS = PD_AT_SPLIT_DIGEST + 4,
	PD_AT_SPLIT_UNITS = PD_AT_DEAD_RECORDS + PD_REASON_COUNT /* these go on to the end */
};

/* A record's flags. Without the last two, its base is 0. */
#define PD_INDEXED_REASON 0x0fu
#define PD_INDEXED_RELATIVE 0x10u
#define PD_INDEXED_BY_KEY 0x20u /* its key is its symbol's GUID; written, but never needed */
#define PD_INDEXED_SYMBOL 0x40u /* its anchor is an entry of the symbol table */
#define PD_INDEXED_BASE 0x80u	/* its anchor is a number in PD_RECORD_BASES */

/**
 * An entry of PD_CODE_RECORDS. A bucket of code is cut into 16 parts. From the low end, the entry
 * has a record's number, and then the first and the last part in which that has probes.
 */
#define PD_INDEX_RECORD_BITS 24
#define PD_INDEX_PART_BITS 4

/**
 * Marks an entry of PD_COPY_RECORDS that is no record, but the low bits of the GUID of a function
 * that is in too many records to list.
 */
#define PD_INDEX_WIDESPREAD 0x80000000u

static inline uint32_t pd_index_bucket(uint64_t guid, uint32_t buckets)
{
	return (uint32_t)((guid >> 32) * buckets >> 32);
}

/** The file's one section of that name that is not empty; empty if there is none. */
PD_MUST_USE struct pd_error *pd_index_sole_section(struct pd_elf *elf, const char *name,
						   struct pd_section *ret);
