/* The answers to look-ups: bare rows or, with `echoes`, each under its query. */
#pragma once
#include "lookup/lookup.h"
#include "report/listing/workers.h"

/** One list of items. Set the first five members and leave the rest zeroed. */
struct pd_answers {
	struct pd_listing_workers *workers;
	const struct pd_query_item *items; /* by the numbers that their queries have */
	size_t count;
	bool echoes;

	/* private */
	struct pd_answer_position {
		size_t begun;  /* how many answers have been begun; the last of them is open */
		bool has_rows; /* of the open one */
	} position;
};

/** Runs the look-up to its end, and prints each batch. */
PD_MUST_USE struct pd_error *pd_render_answers(struct pd_answers *answers,
					       struct pd_lookup *lookup);
