/* Of a record that is not placed: did the linker drop its code, or is the code there without it? */
#pragma once
#include "model/place.h"

/** Set `binary` and `probes`; the rest starts zeroed. */
struct pd_coroner {
	struct pd_binary *binary;
	const struct pd_probes *probes;

	/* private */
	bool is_briefed, expects_no_dead, has_bodies;
	struct pd_bodies bodies;
};

/** Whether the record is unresolved and that is harmless, because its code never runs. */
bool pd_record_is_dead(struct pd_coroner *coroner, size_t record);
void pd_coroner_deinit(struct pd_coroner *coroner);

/** Refuses a file in which code that can run has probes that are not placed. */
PD_MUST_USE struct pd_error *pd_require_live_records_placed(struct pd_binary *binary,
							    const struct pd_probes *probes);
