/* Where the code of an original went in a file that was made from it. */
#pragma once
#include "edit/address_map.h"
#include "object/elf/file.h"

struct pd_transfer {
	bool is_bolt;			     /* otherwise the code is the same */
	struct pd_address_map blocks, calls; /* with is_bolt */
	uint64_t rewritten, folded;	     /* functions */
};

void pd_transfer_deinit(struct pd_transfer *transfer);

/** The refusal of an original; `name` follows `why`. */
PD_MUST_USE struct pd_error *pd_not_made_from(const struct pd_elf *original,
					      const struct pd_elf *file, const char *why,
					      struct pd_bytes name);
