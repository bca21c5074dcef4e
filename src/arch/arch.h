/* Machine instructions: how long each is and where it goes. Threads may share a pd_arch. */
#pragma once
#include <Zydis/Decoder.h>

#include "elf/file.h"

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

struct pd_arch {
	uint16_t machine; /* EM_X86_64, EM_386 or EM_AARCH64 */

	/* private */
	ZydisDecoder x86;
};

/** `machine` is e_machine. False if its instructions are not known. Nothing needs freeing. */
bool pd_arch_init(struct pd_arch *arch, uint16_t machine);

/** The instruction at the start of `code`, which is at `address`. */
struct pd_instruction pd_arch_decode(const struct pd_arch *arch, struct pd_bytes code,
				     uint64_t address);

/** From `address` to the end of its executable section. Empty if the file has no code there. */
struct pd_bytes pd_code_at(const struct pd_elf *elf, uint64_t address);

static inline bool pd_arch_is_x86(const struct pd_arch *arch)
{
	return arch->machine != EM_AARCH64;
}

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
