/* Probes by address: all of them, or some. */
#pragma once
#include "report/listing/workers.h"

/** The placed probes by address, then the deleted and the unresolved ones. */
PD_MUST_USE struct pd_error *pd_render_probes(const struct pd_out *out,
					      const struct pd_listing *listing);

/** Placed probes, by address; in text, under the names of their symbols. */
void pd_print_rows(struct pd_printer *printer, const struct pd_probe_set *set,
		   struct pd_slice rows);
/** In text, the line above such rows, unless these workers have printed it. */
void pd_put_column_headings(struct pd_listing_workers *workers);
