#include "object/isa/arch.h"

#include "object/isa/aarch64.h"
#include "object/isa/x86.h"

bool pd_arch_init(struct pd_arch *arch, uint16_t machine)
{
	*arch = (struct pd_arch){ .machine = machine };
	if (machine != EM_X86_64 && machine != EM_386)
		return machine == EM_AARCH64;
	pd_x86_decoder_init(&arch->x86, machine);
	/* The minimal mode leaves out the operands, and is three times quicker. */
	ZydisDecoderEnableMode(&arch->x86, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	return true;
}

struct pd_instruction pd_arch_decode(const struct pd_arch *arch, struct pd_bytes code,
				     uint64_t address)
{
	struct pd_instruction instruction = pd_arch_is_x86(arch)
						    ? pd_x86_decode(&arch->x86, code, address)
						    : pd_aarch64_decode(code, address);
	pd_arch_revise(arch, &instruction, code.size);
	return instruction;
}
