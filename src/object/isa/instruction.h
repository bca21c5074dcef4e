/* One decoded machine instruction, in terms that x86 and AArch64 share. */
#pragma once
#include "base/bytes.h"

/** What an instruction does to the flow of control. */
enum pd_instruction_kind {
	PD_INSN_OTHER, /* execution goes on with the next instruction */
	PD_INSN_CALL,
	PD_INSN_INDIRECT_CALL,
	PD_INSN_JUMP,
	PD_INSN_INDIRECT_JUMP,
	PD_INSN_CONDITIONAL,
	PD_INSN_RETURN,
	PD_INSN_INVALID, /* the bytes are not an instruction, or it is cut short */
};

/** What an instruction does besides steering control, as far as any caller needs to know. */
enum pd_work {
	PD_WORK_OTHER,
	PD_WORK_NOP,
	/* A read of memory that may miss the cache: not of the stack, nor of a fixed address. */
	PD_WORK_LOAD,
	PD_WORK_PUSH_POP,
	PD_WORK_TRAP, /* and invalid instructions */
};

/** What an instruction does to the frame pointer. */
enum pd_frame_change {
	PD_FRAME_KEPT,
	PD_FRAME_ENTERED, /* from here on, it points to this function's frame */
	PD_FRAME_LEFT	  /* from here on, it points to the caller's frame again */
};

struct pd_instruction {
	uint64_t address;
	uint64_t target; /* 0 unless pd_has_target; in an object file, before relocation */
	enum pd_instruction_kind kind;
	uint8_t size;	 /* 0 only when there were no bytes, so a sweep always moves on */
	bool is_nop;	 /* x86 only */
	bool halts;	 /* x86 only: ud2, int3 or hlt */
	bool is_patched; /* the kernel rewrites it, so other instructions may run in its place */

	/* These need the operands, which only pd_sweep_next decodes. Otherwise they are 0. */
	bool pops; /* it restores a register from the stack, as an epilogue does */
	enum pd_work work;
	enum pd_frame_change frame;
	uint32_t slot; /* the vtable slot that an indirect branch seems to use, from 1; or 0 */

	/* These are set in the instructions of a pd_function_code. Otherwise they are 0. */
	uint32_t block; /* the number of its basic block, from 0 */
	uint32_t table; /* the number of the jump table that it jumps through, from 1; or 0 */
	bool is_target; /* a jump of the same function leads here */
};

/**
 * A linker's stub jumps either to a fixed address or through a GOT slot. The member that does not
 * apply is 0.
 */
struct pd_stub_jump {
	uint64_t target, got_slot;
};

static inline struct pd_instruction pd_invalid_instruction(uint64_t address, size_t size)
{
	return (struct pd_instruction){ .address = address,
					.kind = PD_INSN_INVALID,
					.size = (uint8_t)size };
}

static inline bool pd_is_call(enum pd_instruction_kind kind)
{
	return kind == PD_INSN_CALL || kind == PD_INSN_INDIRECT_CALL;
}

/** Whether it is a jump of any sort: direct, indirect or conditional. */
static inline bool pd_is_jump(enum pd_instruction_kind kind)
{
	return kind == PD_INSN_JUMP || kind == PD_INSN_INDIRECT_JUMP || kind == PD_INSN_CONDITIONAL;
}

static inline bool pd_is_indirect(enum pd_instruction_kind kind)
{
	return kind == PD_INSN_INDIRECT_CALL || kind == PD_INSN_INDIRECT_JUMP;
}

/** Whether the instruction itself holds the address that it calls or jumps to. */
static inline bool pd_has_target(enum pd_instruction_kind kind)
{
	return kind == PD_INSN_CALL || kind == PD_INSN_JUMP || kind == PD_INSN_CONDITIONAL;
}

static inline bool pd_is_direct_jump(enum pd_instruction_kind kind)
{
	return kind == PD_INSN_JUMP || kind == PD_INSN_CONDITIONAL;
}

/** Whether the next instruction can run after this one. A call is taken to return. */
static inline bool pd_falls_through(enum pd_instruction_kind kind)
{
	return kind != PD_INSN_JUMP && kind != PD_INSN_INDIRECT_JUMP && kind != PD_INSN_RETURN;
}
