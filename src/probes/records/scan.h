/* The first step towards a struct pd_probes: its sections, cut into validated records. */
#pragma once
#include "probes/records/probes.h"

/** Finds the probe sections of `elf`. Records, places and spans are still empty. */
PD_MUST_USE struct pd_error *pd_probes_create(struct pd_elf *elf, enum pd_dialect dialect,
					      struct pd_probes **ret);

/** Fills in the records. It does not call libelf, so another thread can do so at the same time. */
PD_MUST_USE struct pd_error *pd_probes_scan(struct pd_probes *probes, uint32_t jobs);
