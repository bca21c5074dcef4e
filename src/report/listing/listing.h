/* The report of --probes, and the rows that a look-up shares with it: probes in address order. */
#pragma once
#include "report/listing/workers.h"

/** Lists the probes that have an address, then the deleted ones, then the unresolved ones. */
PD_MUST_USE struct pd_error *pd_render_probes(const struct pd_out *out,
					      const struct pd_listing *listing);

/** Prints probes that have an address. Text groups them under the names of their symbols. */
void pd_print_rows(struct pd_printer *printer, const struct pd_probe_set *set,
		   struct pd_slice rows);
/** Prints the line of column headings, in text only and once for these workers. */
void pd_put_column_headings(struct pd_listing_workers *workers);
