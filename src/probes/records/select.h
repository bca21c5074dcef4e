/* One step of pd_probe_set_select, for a caller that has some of the records decoded already. */
#pragma once
#include "probes/records/probe_set.h"

/** Appends the record's selected probes in section order, and the nodes that they need. */
PD_MUST_USE struct pd_error *pd_select_in_record(struct pd_probe_set *set,
						 const struct pd_probes *probes, size_t record,
						 const struct pd_selection *selection);
