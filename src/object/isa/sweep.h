/*
 * A closer reading of a function, from its first instruction to its last: what kind of work each
 * does, what happens to the frame pointer, and which table or slot an indirect jump or call goes
 * through.
 */
#pragma once
#include "base/bounds.h"
#include "object/isa/arch.h"

/** Classes of instructions that tend to take a like time. */
enum pd_work {
	PD_WORK_SIMPLE,
	PD_WORK_NOP,
	PD_WORK_MOVE, /* of a register or a constant */
	PD_WORK_COMPARE,
	PD_WORK_LOAD,
	PD_WORK_LOCAL_LOAD, /* from the stack or a fixed address, which the cache seldom lacks */
	PD_WORK_STORE,
	PD_WORK_PUSH_POP,
	PD_WORK_MULTIPLY,
	PD_WORK_VECTOR, /* floating point too */
	PD_WORK_DIVIDE,
	PD_WORK_UNBOUNDED, /* string instructions, atomics, barriers and system calls */
	PD_WORK_BRANCH,	   /* direct jumps, conditional or not */
	PD_WORK_CALL,	   /* and returns, and indirect jumps */
	PD_WORK_TRAP,
	PD_WORK_COUNT
};

enum pd_frame_change {
	PD_FRAME_KEPT,
	PD_FRAME_ENTERED,
	PD_FRAME_LEFT
};

/** An entry's target is base + (entry << shift). It is only a lead, until the entries fit. */
struct pd_jump_table {
	uint64_t address, base;
	uint32_t length;    /* 0 if unknown */
	uint8_t entry_size; /* 0: there is no table */
	uint8_t shift;
	bool is_signed;
};

/** How a register came by its value. */
struct pd_load {
	uint32_t slot;	    /* from 1, if it was read as from a vtable; else 0 */
	bool is_first_word; /* of what another register points to, as a vtable's address is */
};

struct pd_operation {
	struct pd_instruction instruction;
	enum pd_work work;
	enum pd_frame_change frame;
	struct pd_jump_table table; /* of an indirect jump */
	uint32_t slot;		    /* of an indirect call or jump, as in pd_load */
};

struct pd_sweep {
	/* private */
	uint16_t machine;
	ZydisDecoder x86;
	/*
	 * The last address put in each register. Other writes leave it, because a table's address
	 * is often loaded before a loop, and code of other paths lies between that and the jump.
	 */
	uint64_t addresses[32];
	struct pd_load loads[32];
	struct pd_jump_table table; /* that was last read from */
	uint32_t compared, length;  /* the last constant compared with, and what that bounds */
};

/** Once for each function. Nothing needs freeing. */
void pd_sweep_init(struct pd_sweep *sweep, const struct pd_arch *arch);
/** As pd_arch_decode. */
struct pd_operation pd_sweep_next(struct pd_sweep *sweep, struct pd_bytes code, uint64_t address);

/* Its steps. */

/** What is known of the word at `offset` from the register `base`. */
static inline struct pd_load pd_sweep_load(const struct pd_sweep *sweep, size_t base,
					   uint64_t offset)
{
	const bool is_slot = sweep->loads[base].is_first_word && offset / 8 < PD_MAX_VTABLE_SLOTS &&
			     !(offset % 8);
	return (struct pd_load){ is_slot ? (uint32_t)offset / 8 + 1 : 0, !offset };
}

struct pd_operation pd_x86_sweep(struct pd_sweep *sweep, struct pd_bytes code, uint64_t address);
struct pd_operation pd_aarch64_sweep(struct pd_sweep *sweep, struct pd_bytes code,
				     uint64_t address);
