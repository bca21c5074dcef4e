/* What the decoder of any machine says of one instruction. */
#pragma once
#include "base/bytes.h"

enum pd_instruction_kind {
	PD_INSN_OTHER,
	PD_INSN_CALL,
	PD_INSN_INDIRECT_CALL,
	PD_INSN_JUMP,
	PD_INSN_INDIRECT_JUMP,
	PD_INSN_CONDITIONAL,
	PD_INSN_RETURN,
	PD_INSN_INVALID, /* not an instruction, or cut short */
};

struct pd_instruction {
	uint64_t target; /* if pd_has_target; in an object file, before relocation */
	uint32_t size;	 /* 0 only when there were no bytes, so a sweep always moves on */
	enum pd_instruction_kind kind;
};

static inline bool pd_is_call(enum pd_instruction_kind kind)
{
	return kind == PD_INSN_CALL || kind == PD_INSN_INDIRECT_CALL;
}

/** Conditional ones too. */
static inline bool pd_is_jump(enum pd_instruction_kind kind)
{
	return kind == PD_INSN_JUMP || kind == PD_INSN_INDIRECT_JUMP || kind == PD_INSN_CONDITIONAL;
}

static inline bool pd_has_target(enum pd_instruction_kind kind)
{
	return kind == PD_INSN_CALL || kind == PD_INSN_JUMP || kind == PD_INSN_CONDITIONAL;
}
