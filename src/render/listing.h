/* Probes by address: all of them, or the answers to look-ups. */
#pragma once
#include "binary/lookup.h"
#include "render/workers.h"

/** The placed probes by address, then the deleted and the unresolved ones. */
PD_MUST_USE struct pd_error *pd_render_probes(const struct pd_out *out,
					      const struct pd_listing *listing);

/** The look-up's current batch. */
PD_MUST_USE struct pd_error *pd_render_results(struct pd_listing_workers *workers,
					       const struct pd_lookup *lookup);
