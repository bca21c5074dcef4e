/* Formats a listing on several threads, each with its own printer and its own set of probes. */
#pragma once
#include "report/listing/printer.h"

struct pd_listing_worker {
	_Alignas(128) struct pd_printer *printer; /* aligned so that threads share no cache line */
	struct pd_probe_set set;
};

/** Set `out` and `listing`; the rest starts zeroed. */
struct pd_listing_workers {
	const struct pd_out *out;
	const struct pd_listing *listing;
	bool has_headings; /* the column headings have been printed */
	struct pd_listing_worker items[PD_MAX_JOBS];
};

typedef struct pd_error *pd_listing_task(const void *context, struct pd_listing_worker *worker,
					 size_t index);

/** Runs tasks 0 to count - 1; what their printers write reaches the output in that order. */
PD_MUST_USE struct pd_error *pd_listing_workers_run(struct pd_listing_workers *workers,
						    size_t count, pd_listing_task *task,
						    const void *context);
void pd_listing_workers_deinit(struct pd_listing_workers *workers);
