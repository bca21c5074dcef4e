/*
 * The report of --probes-for-address: the probes that each query finds. With --echo, each query is
 * printed with its answer, and one that finds nothing says why.
 */
#pragma once
#include "lookup/lookup.h"
#include "report/listing/workers.h"

/** The answers to one list of queries. Set the members above "private"; the rest starts zeroed. */
struct pd_answers {
	struct pd_listing_workers *workers;
	const struct pd_query_item *items; /* as the user gave them; pd_query.item indexes this */
	size_t count;
	bool echoes; /* --echo */

	/* private: how far the echoed output has got */
	struct pd_answer_position {
		size_t begun;  /* the number of answers begun; the last is not ended yet */
		bool has_rows; /* whether that last answer has any probes so far */
	} position;
};

/** Runs the look-up to its end, and prints each batch. */
PD_MUST_USE struct pd_error *pd_render_answers(struct pd_answers *answers,
					       struct pd_lookup *lookup);
