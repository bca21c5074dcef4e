/* From BOLT's note to address maps. Private to this folder. */
#pragma once
#include "binary/binary.h"
#include "edit/transfer_map.h"
#include "object/code/code.h"

/** Pairs the two files' functions by their symbols, and translates each. */
PD_MUST_USE struct pd_error *pd_bolt_maps(struct pd_binary *original, struct pd_binary *file,
					  struct pd_transfer *ret);

/** An entry of the note, from any fragment of a function. */
struct pd_bolt_entry {
	uint64_t in;	   /* the offset in the input function */
	uint64_t out, end; /* addresses: for a block, its bytes in the output */
	bool is_branch;
	bool is_removed;
};

struct pd_bat_function {
	struct pd_code input; /* the function in the original file */
	const struct pd_elf *output;
	const struct pd_bolt_entry *entries; /* by `in` */
	size_t count;
};

/** Whether every entry is at the start of one of the original's instructions. */
bool pd_bat_function_fits(const struct pd_bat_function *function);

/** Adds the rules for all the function's addresses. */
PD_MUST_USE struct pd_error *pd_bat_function_rules(const struct pd_bat_function *function,
						   struct pd_transfer *transfer);
