/*
 * The probe sections of one file: every top-level record validated, placed and indexed by
 * address. No probe is stored; probe_set.h decodes them on demand. Once built it is read-only,
 * so threads may share it.
 */
#pragma once
#include "object/elf/symbols.h"
#include "probes/format/probe_scan.h"
#include "probes/records/placement.h"

/** Where one top-level record is in the code. */
struct pd_place {
	uint64_t base;	  /* what the record's first delta is added to; 0 if unresolved */
	uint32_t section; /* index into pd_probes.sections */
	uint32_t symbol;  /* the symbol that base came from, or PD_NONE */
	uint8_t reason;	  /* enum pd_reason */
	bool is_relative; /* counted from its function, not from an absolute address */
};

struct pd_probe_section {
	struct pd_section bytes;
	const struct pd_elf_section *header;
	uint32_t first_record, end_record; /* its records; the end is excluded */
};

/** Addresses, both ends included, that may hold probes of a record. A record can have a few. */
struct pd_span {
	uint64_t first, last;
	uint32_t record;
};

struct pd_probe_totals {
	uint64_t probes, by_type[PD_PROBE_TYPES];
	uint64_t nodes;						  /* records, inlined ones too */
	uint64_t deleted, unresolved_probes;			  /* probes */
	uint64_t unresolved, guessed, by_reason[PD_REASON_COUNT]; /* top-level records */
	uint64_t relative, absolute;				  /* top-level records */
	uint32_t depth;						  /* of the deepest inlining */
};

struct pd_probes {
	struct pd_elf *elf; /* where the sections are: the binary or its debug file */
	const struct pd_symbols *symbols;
	enum pd_dialect dialect;
	PD_VEC(struct pd_probe_section) sections;
	struct pd_records records; /* in section order */
	struct pd_place *places;   /* one for each record */
	struct pd_probe_totals totals;
	PD_VEC(struct pd_span) spans; /* of the placed probes, sorted by first address */
	PD_VEC(uint32_t) unplaced;    /* the records that have deleted or unresolved probes */

	/* private: the search tree over the spans, which spans.c describes */
	uint64_t *max_last;
	size_t leaves;
};

void pd_probes_destroy(struct pd_probes *probes);
PD_DEFINE_AUTO(pd_probes)

/**
 * A cursor over one record, for pd_walk_record with probes->dialect. Start the address at
 * places[record].base, step it with pd_advance and pass each result through pd_fit_address.
 */
static inline struct pd_cursor pd_record_cursor(const struct pd_probes *probes, size_t record)
{
	const struct pd_probe_section *section =
		&probes->sections.items[probes->places[record].section];
	return pd_cursor_at(&section->bytes, probes->records.items[record].offset);
}

static inline enum pd_placement pd_record_placement(const struct pd_probes *probes, size_t record)
{
	return pd_reason_placement(probes->places[record].reason);
}

/** The address just past the record's function, or PD_DELETED_ADDRESS if no symbol tells. */
uint64_t pd_record_function_end(const struct pd_probes *probes, size_t record);

/**
 * Whether a probe of the record at `address` stands just past the end of its function, as those
 * of an empty last block do. The instruction there, if any, belongs to another function.
 */
static inline bool pd_is_past_end(const struct pd_probes *probes, size_t record, uint64_t address)
{
	return address != PD_DELETED_ADDRESS && address == pd_record_function_end(probes, record);
}

/**
 * Lets the kernel take back the pages of records `first` to `last`, both included, to keep the
 * resident set small. It stops at the end of the first record's section.
 */
void pd_records_evict(const struct pd_probes *probes, size_t first, size_t last);
