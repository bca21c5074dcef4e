#include "object/isa/sweep.h"

#include "object/isa/x86.h"

void pd_sweep_init(struct pd_sweep *sweep, const struct pd_arch *arch)
{
	*sweep =
		(struct pd_sweep){ .arch = { .machine = arch->machine, .reviser = arch->reviser } };
	/* The caller's decoder is in Zydis's minimal mode, which gives no operands. */
	if (pd_arch_is_x86(arch))
		pd_x86_decoder_init(&sweep->arch.x86, arch->machine);
}

struct pd_instruction pd_sweep_next(struct pd_sweep *sweep, struct pd_bytes code, uint64_t address)
{
	struct pd_instruction instruction = pd_arch_is_x86(&sweep->arch)
						    ? pd_x86_sweep(sweep, code, address)
						    : pd_aarch64_sweep(sweep, code, address);
	pd_arch_revise(&sweep->arch, &instruction, code.size);
	if (instruction.kind == PD_INSN_OTHER)
		return instruction;
	instruction.work = instruction.kind == PD_INSN_INVALID ? PD_WORK_TRAP : PD_WORK_OTHER;
	sweep->jumped_through = sweep->table;
	sweep->table = (struct pd_jump_table){ 0 };
	return instruction;
}
