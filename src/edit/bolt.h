/*
 * From BOLT's note to address maps: bolt.c pairs the functions of the two files, and
 * bolt_function.c translates each. Private to this folder.
 */
#pragma once
#include "binary/binary.h"
#include "edit/transfer_map.h"
#include "object/code/code.h"

/** Pairs the two files' functions and translates each. `file` or its debug file has the note. */
PD_MUST_USE struct pd_error *pd_bolt_maps(struct pd_binary *original, struct pd_binary *file,
					  struct pd_transfer *ret);

/** An entry of the note, with its output offset turned into an address. */
struct pd_bolt_entry {
	uint64_t in;	   /* the offset in the input function */
	uint64_t out, end; /* addresses: for a block, its bytes in the output */
	bool is_branch;
	bool is_removed; /* it is at its fragment's end, so BOLT emitted no code for it */
};

/** A function that BOLT rewrote: its code in the original, and the entries of all its fragments. */
struct pd_rewritten_function {
	struct pd_code input; /* the function in the original file */
	const struct pd_elf *output;
	const struct pd_bolt_entry *entries; /* sorted by `in` */
	size_t count;
};

/** Whether every entry is at the start of one of the original's instructions. */
bool pd_rewritten_function_fits(const struct pd_rewritten_function *function);

/** Adds the rules for all the function's addresses. */
PD_MUST_USE struct pd_error *
pd_rewritten_function_rules(const struct pd_rewritten_function *function,
			    struct pd_transfer *transfer);
