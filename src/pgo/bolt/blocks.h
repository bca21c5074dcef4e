/* Where the blocks of a function in BOLT's profile are in its code. */
#pragma once
#include "object/isa/arch.h"
#include "pgo/bolt/profile.h"

enum pd_block_verdict {
	PD_BLOCK_PLACED,
	PD_BLOCK_ADDED,	    /* by BOLT, as for a conditional tail call: it has no code of its own */
	PD_BLOCK_AMBIGUOUS, /* in a function over 64 KiB */
	PD_BLOCK_MISMATCHED,
	PD_BLOCK_NO_FUNCTION,
	PD_BLOCK_VERDICTS
};

struct pd_block_place {
	uint64_t start, end; /* addresses; the end is excluded */
	enum pd_block_verdict verdict;
};

/** Fills one place for each of the `count` blocks. False when memory runs out. */
PD_MUST_USE bool pd_place_blocks(const struct pd_arch *arch, struct pd_bytes code, uint64_t address,
				 const struct pd_bolt_block *blocks, size_t count,
				 bool are_by_address, struct pd_block_place *ret);
