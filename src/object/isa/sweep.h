/*
 * Decodes a function's instructions in order, with their operands. That is three times slower than
 * pd_arch_decode, and also tells an instruction's class of work, what it does to the frame pointer,
 * and which jump table or vtable slot an indirect branch goes through.
 *
 * The last two depend on earlier instructions, so the sweep remembers what each register was last
 * loaded with. It follows the order of addresses and not the flow of control, so what it finds is a
 * likely answer that the caller has to check. In this virtual call it finds the third slot:
 *
 *     mov  (%rdi), %rax     the first word of an object, which may be its vtable's address
 *     call *0x10(%rax)      the third word of that
 */
#pragma once
#include "base/bounds.h"
#include "object/isa/arch.h"

/** How a jump table is stored. An entry leads to base + (entry << shift). */
struct pd_jump_table {
	uint64_t address, base;
	uint32_t length;    /* in entries, from the bounds check before the jump; 0 if unknown */
	uint8_t entry_size; /* in bytes; 0 if there is no table */
	uint8_t shift;
	bool is_signed;
};

/** Where a register's value was loaded from. */
struct pd_load {
	uint32_t slot;	    /* the vtable slot, from 1, if it seems to come from one; else 0 */
	bool is_first_word; /* it was read at offset 0 from a pointer, as a vtable's address is */
};

struct pd_sweep {
	/* The table that the last instruction jumped through, if it was an indirect jump. */
	struct pd_jump_table jumped_through;

	/* private */
	struct pd_arch arch;
	/*
	 * The last address put in each register. Other writes leave it, because a table's address
	 * is often loaded before a loop, and code of other paths lies between that and the jump.
	 */
	uint64_t addresses[32];
	struct pd_load loads[32];
	struct pd_jump_table table; /* the one that was last read from, since the last branch */
	uint32_t compared;	    /* the constant of the last comparison in this block, or 0 */
	uint64_t return_address;    /* of the last direct call */
	/* In i386 code, the GOT's address once the function has worked it out; else 0. */
	uint64_t got;
	uint32_t length; /* of a table, if the last branch was a bounds check; else 0 */
};

/** Starts a sweep. Call it again for each function. Nothing needs freeing. */
void pd_sweep_init(struct pd_sweep *sweep, const struct pd_arch *arch);
/** Decodes the instruction at the start of `code`, which is at `address`. */
struct pd_instruction pd_sweep_next(struct pd_sweep *sweep, struct pd_bytes code, uint64_t address);

/** Where the AArch64 PLT stub or veneer at the start of `code` jumps. */
struct pd_stub_jump pd_aarch64_stub_jump(struct pd_bytes code, uint64_t address);

/* The rest is private to this folder. */

/** What is known of the word that is loaded from `offset` bytes past the register `base`. */
static inline struct pd_load pd_sweep_load(const struct pd_sweep *sweep, size_t base,
					   uint64_t offset)
{
	const bool is_slot = sweep->loads[base].is_first_word && offset / 8 < PD_MAX_VTABLE_SLOTS &&
			     !(offset % 8);
	return (struct pd_load){ is_slot ? (uint32_t)offset / 8 + 1 : 0, !offset };
}

struct pd_instruction pd_x86_sweep(struct pd_sweep *sweep, struct pd_bytes code, uint64_t address);
struct pd_instruction pd_aarch64_sweep(struct pd_sweep *sweep, struct pd_bytes code,
				       uint64_t address);
