/* Where the code of an original went in a file that was made from it. */
#pragma once
#include "edit/address_map.h"
#include "object/elf/file.h"

struct pd_transfer {
	/* BOLT made the file. Otherwise the code is the same, and the rest of this is empty. */
	bool is_bolt;
	/*
	 * A block and the call that starts it share an address but BOLT can separate them, so each
	 * kind has a map.
	 */
	struct pd_address_map blocks, calls;
	/* How many functions BOLT rewrote, and how many it folded into an identical one. */
	uint64_t rewritten, folded;
	/*
	 * How many functions with probes could not be found in the output, and the first of them.
	 */
	uint64_t untraced;
	struct pd_bytes first_untraced;
};

void pd_transfer_deinit(struct pd_transfer *transfer);

/**
 * The error for a `file` that was not made from `original`. `name` is printed right after `why`.
 */
PD_MUST_USE struct pd_error *pd_not_made_from(const struct pd_elf *original,
					      const struct pd_elf *file, const char *why,
					      struct pd_bytes name);
