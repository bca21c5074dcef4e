/*
 * Placement: finding the address that each top-level record's probes are counted from, or the
 * reason why there is none. place.c gives the steps.
 */
#pragma once
#include "object/dwarf/lazy.h"
#include "probes/records/descriptors.h"
#include "probes/records/probes.h"

/** What placement reads, besides the symbols, where those do not settle a record's address. */
struct pd_place_evidence {
	const struct pd_elf *code; /* the program itself, even if its probes are in a debug file */
	struct pd_lazy_dwarf *dwarf;
	const struct pd_descriptors *descriptors; /* NULL if the file has none */
};

/** Fills in the places of scanned records, from `probes->symbols` and the evidence. */
PD_MUST_USE struct pd_error *pd_place_records(struct pd_probes *probes,
					      struct pd_place_evidence evidence, uint32_t jobs);

/** A record is dead if it is unresolved and its code never runs, so that no sample is lost. */
struct pd_dead_records {
	uint8_t *is_dead;		     /* one for each record */
	uint64_t by_reason[PD_REASON_COUNT]; /* how many are dead, by their reason */
};

/**
 * Finds which unresolved records are dead. Where the file cannot tell, a record is live. The caller
 * frees ret->is_dead.
 */
PD_MUST_USE struct pd_error *pd_dead_records_find(const struct pd_probes *probes,
						  struct pd_place_evidence evidence,
						  struct pd_dead_records *ret);

static inline bool pd_record_is_dead(const struct pd_dead_records *dead, size_t record)
{
	return dead->is_dead[record];
}

/** Whether the table shows that some or all symbols were stripped. Single ones can go unseen. */
bool pd_symbols_are_incomplete(const struct pd_symbols *symbols);

/**
 * Gives one warning for all unresolved records that are not dead and one for all guessed ones, with
 * the reasons. `dead` counts the dead records by their reason, and is NULL if that is unknown.
 */
void pd_warn_of_placement(const struct pd_probe_totals *totals, const uint64_t *dead,
			  const char *path, const struct pd_reporter *reporter);

/** Whether the probes are as BOLT wrote them: chained from record to record, unlike an edit's. */
bool pd_probes_are_bolts(const struct pd_probes *probes);
