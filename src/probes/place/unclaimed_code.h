/*
 * Unclaimed code is code that no placed record describes, and that the file does not show to be
 * something else. If a function has only lost its symbol, this is where it must be.
 */
#pragma once
#include "probes/place/nameless_code.h"
#include "probes/place/place.h"

/** A place in unclaimed code where a function may start. */
struct pd_unclaimed_start {
	uint64_t address, room; /* the function can be no longer than `room` */
	bool is_in_unit;	/* a DWARF unit covers it */
	bool is_in_probed_unit; /* and that unit has a function with probes */
};

/** Zero-initialised is empty. */
struct pd_unclaimed_code {
	PD_VEC(struct pd_unclaimed_start) starts;
	bool has_more_starts;	 /* there were too many to list */
	struct pd_bodies bodies; /* the functions that DWARF has in it */
	uint64_t largest_gap;	 /* of the code that no symbol covers */
	/* There are placed records, and DWARF covers the code of all. Set if there are starts. */
	bool is_all_in_dwarf;
};

/**
 * Finds the unclaimed code of a file. `lacks_symbols` says that the symbol table is known to be
 * incomplete.
 */
PD_MUST_USE struct pd_error *pd_unclaimed_code_find(const struct pd_probes *probes,
						    struct pd_place_evidence evidence,
						    bool lacks_symbols,
						    struct pd_unclaimed_code *ret);
void pd_unclaimed_code_deinit(struct pd_unclaimed_code *code);
