/*
 * Decides which copy (the records of one compiled function) belongs to which candidate (a function
 * of the same name in the code). Copies with the same bytes are of one kind, and need not be told
 * apart. It reads no file: the caller gives it a table of how badly each kind fits each candidate.
 */
#pragma once
#include "base/error.h"
#include "probes/records/placement.h"

/** In the table of mismatches: the kind cannot belong to the candidate. */
#define PD_IMPOSSIBLE UINT8_MAX

/** The order in which the last link left the records, if no `ld -r` came before it. */
enum pd_record_order {
	PD_NO_ORDER,
	PD_ADDRESS_ORDER,
	PD_INPUT_ORDER
};

/** The result for one candidate. */
struct pd_pair {
	uint32_t kind;	       /* of the copy that it gets, or PD_NONE */
	enum pd_reason reason; /* PD_NO_REASON, PD_BY_ORDER or PD_BY_SIZE */
};

/** The problem to solve. */
struct pd_pairing {
	uint32_t copies, kinds, candidates;
	const uint32_t *kind_of;    /* for each copy, in section order */
	const uint64_t *min_size;   /* for each kind, the smallest function that holds it */
	const uint64_t *address;    /* for each candidate */
	const uint64_t *input_rank; /* for each candidate, its object's turn in the link; or NULL */
	const uint8_t *mismatches;  /* at [candidate * kinds + kind]; lower is better */
	enum pd_record_order order;
	/* The one candidate is a weak symbol, so the linker took it from the first object. */
	bool first_input_wins;
};

/** Fills `pairs`, which has an entry for each candidate. */
PD_MUST_USE struct pd_error *pd_pair_copies(const struct pd_pairing *pairing,
					    struct pd_pair *pairs);
