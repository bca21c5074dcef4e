/* Machine instructions: how long each is and where it goes. Threads may share a pd_arch. */
#pragma once
#include <Zydis/Decoder.h>

#include "object/elf/file.h"
#include "object/isa/instruction.h"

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
