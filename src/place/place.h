/* The one resolver: it gives every top-level record its base address, or says why it cannot. */
#pragma once
#include "dwarf/lazy.h"
#include "probes/probes.h"

/** Fills in the places of scanned records, from `probes->symbols` and, if need be, DWARF. */
PD_MUST_USE struct pd_error *pd_place_records(struct pd_probes *probes, struct pd_lazy_dwarf *dwarf,
					      uint32_t jobs);

/** One warning for what is unresolved and one for what is guessed, each with its causes. */
void pd_warn_of_placement(const struct pd_probes *probes, const char *path,
			  const struct pd_reporter *reporter);

/** The unresolved records whose code never runs, so that nothing is lost with them. */
struct pd_dead_records {
	uint8_t *is_dead; /* one for each record */
};

/** It may read all of DWARF, so it is apart from pd_place_records, which every look-up pays for. */
PD_MUST_USE struct pd_error *pd_dead_records_find(const struct pd_probes *probes,
						  struct pd_lazy_dwarf *dwarf,
						  struct pd_dead_records *ret);

static inline bool pd_record_is_dead(const struct pd_dead_records *dead, size_t record)
{
	return dead->is_dead[record];
}
