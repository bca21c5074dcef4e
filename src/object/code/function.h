/* A function's instructions and basic blocks, recovered from its machine code. */
#pragma once
#include "object/code/code.h"
#include "object/elf/reloc.h"

/** A jump table, or what stands in for the tables that could not be read. */
struct pd_switch {
	uint32_t jump; /* the index of the last instruction that jumps through it */
	/* Its targets, as a range of `cases`. It is never empty. */
	uint32_t first_case, end_case;
	bool is_guess; /* if so, its jumps may also be tail calls */
};

/**
 * Zero-initialised is ready. It can be used again for another function, which saves allocations.
 */
struct pd_function_code {
	PD_VEC(struct pd_instruction) instructions; /* by address, covering every byte */
	uint32_t blocks;			    /* how many; they are numbered by address */
	PD_VEC(struct pd_switch) tables;	    /* by address, and the guess last */
	PD_VEC(uint32_t) cases;			    /* indices of instructions */
};

/**
 * Lists a function's instructions and blocks in the quick way. It decodes no operands, so only
 * jumps, returns and the targets of direct jumps divide the blocks. False when memory runs out.
 */
PD_MUST_USE bool pd_function_decode(struct pd_function_code *function, struct pd_code code);
/**
 * Like pd_function_decode, but thorough. It fills in every field of the instructions, and also
 * divides blocks after traps, after padding, and at the cases of jump tables, which it reads from
 * `elf` with the help of its dynamic relocations. False when memory runs out.
 */
PD_MUST_USE bool pd_function_analyze(struct pd_function_code *function, struct pd_code code,
				     const struct pd_elf *elf,
				     const struct pd_references *references);
/** Numbers the blocks again, after more instructions were marked as targets. */
void pd_function_number_blocks(struct pd_function_code *function);
void pd_function_code_deinit(struct pd_function_code *function);

/** The instruction that starts at `address`, or NULL. */
struct pd_instruction *pd_function_instruction(const struct pd_function_code *function,
					       uint64_t address);

/** Whether it is the last of its basic block whatever follows. A call does not end a block. */
static inline bool pd_ends_block(const struct pd_instruction *instruction)
{
	return pd_is_jump(instruction->kind) || instruction->kind == PD_INSN_RETURN ||
	       instruction->work == PD_WORK_TRAP;
}
