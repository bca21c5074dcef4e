/*
 * Which copy of a name's records belongs to which function of that name. Copies with the same
 * bytes are of one kind, and need not be told apart. This is the reasoning alone: it reads no file.
 */
#pragma once
#include "base/error.h"
#include "probes/records/placement.h"

/** In the table of misfits: the kind cannot belong to the candidate. */
#define PD_IMPOSSIBLE UINT8_MAX

/** The order in which the last link left the records, if no `ld -r` came before it. */
enum pd_record_order {
	PD_NO_ORDER,
	PD_ADDRESS_ORDER,
	PD_INPUT_ORDER
};

struct pd_pair {
	uint32_t kind;	       /* PD_NONE: the candidate gets no copy */
	enum pd_reason reason; /* PD_NO_REASON, PD_BY_ORDER or PD_BY_SIZE */
};

struct pd_pairing {
	uint32_t copies, kinds, candidates;
	const uint32_t *kind_of;    /* for each copy, in section order */
	const uint64_t *reach;	    /* for each kind: its highest offset */
	const uint64_t *address;    /* for each candidate */
	const uint64_t *input_rank; /* for each candidate; NULL if the file does not say */
	const uint8_t *misfit;	    /* a row of kinds for each candidate; lower is better */
	enum pd_record_order order;
	bool first_input_wins; /* there is one candidate, and it is weak */
};

/** `pairs` has room for each candidate. */
PD_MUST_USE struct pd_error *pd_pair_copies(const struct pd_pairing *pairing,
					    struct pd_pair *pairs);
