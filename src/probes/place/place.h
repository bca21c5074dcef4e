/* The one resolver: it gives every top-level record its base address, or says why it cannot. */
#pragma once
#include "object/dwarf/lazy.h"
#include "probes/records/descriptors.h"
#include "probes/records/probes.h"

/** What is read only where symbols leave a doubt. */
struct pd_place_evidence {
	const struct pd_elf *code; /* the program itself, even if its probes are in a debug file */
	struct pd_lazy_dwarf *dwarf;
	const struct pd_descriptors *descriptors; /* or NULL */
};

/** Fills in the places of scanned records, from `probes->symbols` and the evidence. */
PD_MUST_USE struct pd_error *pd_place_records(struct pd_probes *probes,
					      struct pd_place_evidence evidence, uint32_t jobs);

/** One warning for what is unresolved and one for what is guessed, each with its causes. */
void pd_warn_of_placement(const struct pd_probe_totals *totals, const char *path,
			  const struct pd_reporter *reporter);

/** The unresolved records whose code never runs, so that nothing is lost with them. */
struct pd_dead_records {
	uint8_t *is_dead; /* one for each record */
};

/** It may read all of DWARF, so it is apart from pd_place_records, which every look-up pays for. */
PD_MUST_USE struct pd_error *pd_dead_records_find(const struct pd_probes *probes,
						  struct pd_place_evidence evidence,
						  struct pd_dead_records *ret);

static inline bool pd_record_is_dead(const struct pd_dead_records *dead, size_t record)
{
	return dead->is_dead[record];
}
