/* Decodes and prints x86-64 and i386 instructions, through Zydis. */
#pragma once
#include <Zydis/Decoder.h>
#include <Zydis/Formatter.h>

#include "object/isa/instruction.h"

void pd_x86_decoder_init(ZydisDecoder *decoder, uint16_t machine);
struct pd_instruction pd_x86_decode(const ZydisDecoder *decoder, struct pd_bytes code,
				    uint64_t address);

/** Zydis's result as a pd_instruction, for the other users of Zydis in this folder. */
struct pd_instruction pd_x86_describe(const ZydisDecodedInstruction *decoded, uint64_t address);

/**
 * The fixed address from which an indirect call or jump reads its target, or 0 if it has none.
 * `code` is exactly that instruction. `ebx` is the value of %ebx in i386 code, or 0 if unknown.
 */
uint64_t pd_x86_branch_slot(uint16_t machine, struct pd_bytes code, uint64_t address, uint64_t ebx);

/** Turns instructions into AT&T syntax. Threads may share one, and nothing needs freeing. */
struct pd_x86_syntax {
	ZydisDecoder decoder;
	ZydisFormatter formatter;
};

struct pd_x86_text {
	struct pd_instruction instruction;
	char text[256];	    /* "call 0x401130", "mov 0x10(%rip), %eax" or "(bad)" */
	uint64_t reference; /* the address of a %rip-relative operand */
	bool has_reference;
};

void pd_x86_syntax_init(struct pd_x86_syntax *syntax, uint16_t machine);
/** Prints the instruction at the start of `code`, which is at `address`. */
void pd_x86_format(const struct pd_x86_syntax *syntax, struct pd_bytes code, uint64_t address,
		   struct pd_x86_text *ret);
