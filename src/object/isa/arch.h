/* The decoder for a file's machine. It is read-only once initialised, so threads may share it. */
#pragma once
#include <Zydis/Decoder.h>
#include <elf.h>

#include "object/isa/instruction.h"

/** Corrects a decoded instruction where the code runs otherwise than the file stores it. */
struct pd_reviser {
	/* It may be NULL. The instruction may grow to `room` bytes. */
	void (*revise)(const void *context, struct pd_instruction *instruction, size_t room);
	const void *context;
};

struct pd_arch {
	uint16_t machine; /* EM_X86_64, EM_386 or EM_AARCH64 */
	struct pd_reviser reviser;

	/* private */
	ZydisDecoder x86;
};

/**
 * Sets up the decoder for `machine`, which is ELF's e_machine. False if there is none for it.
 * Nothing needs freeing.
 */
bool pd_arch_init(struct pd_arch *arch, uint16_t machine);

/** Decodes the instruction at the start of `code`, which is at `address`, but not its operands. */
struct pd_instruction pd_arch_decode(const struct pd_arch *arch, struct pd_bytes code,
				     uint64_t address);

/**
 * Applies the reviser, if there is one. Each decoder of this folder calls it last. `room` is the
 * size of the code that it was given.
 */
static inline void pd_arch_revise(const struct pd_arch *arch, struct pd_instruction *instruction,
				  size_t room)
{
	if (pd_unlikely(arch->reviser.revise))
		arch->reviser.revise(arch->reviser.context, instruction, room);
}

static inline bool pd_arch_is_x86(const struct pd_arch *arch)
{
	return arch->machine != EM_AARCH64;
}
