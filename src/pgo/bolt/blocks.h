/* Finds the addresses of the blocks that BOLT's profile lists for a function. */
#pragma once
#include "object/code/code.h"
#include "pgo/bolt/profile.h"

enum pd_block_verdict {
	PD_BLOCK_PLACED,
	PD_BLOCK_ADDED,	      /* BOLT made it, as for a conditional tail call, so it has no code */
	PD_BLOCK_AMBIGUOUS,   /* it has no hash, or several offsets fit in a function over 64 KiB */
	PD_BLOCK_MISMATCHED,  /* no offset fits, so the profile is of other code */
	PD_BLOCK_NO_FUNCTION, /* the binary does not have its function */
	PD_BLOCK_VERDICTS
};

struct pd_block_place {
	uint64_t start, end; /* addresses; the end is excluded */
	enum pd_block_verdict verdict;
};

/**
 * Fills one place for each of the `count` blocks. `are_by_address` says that the profile numbers
 * blocks in the order of their addresses. False when memory runs out.
 */
PD_MUST_USE bool pd_place_blocks(const struct pd_arch *arch, struct pd_bytes code, uint64_t address,
				 const struct pd_bolt_block *blocks, size_t count,
				 bool are_by_address, struct pd_block_place *ret);
