#include "object/isa/sweep.h"

#include "object/isa/x86.h"

void pd_sweep_init(struct pd_sweep *sweep, const struct pd_arch *arch)
{
	*sweep = (struct pd_sweep){ .machine = arch->machine };
	if (pd_arch_is_x86(arch))
		pd_x86_decoder_init(&sweep->x86, arch->machine);
}

struct pd_operation pd_sweep_next(struct pd_sweep *sweep, struct pd_bytes code, uint64_t address)
{
	struct pd_operation operation = sweep->machine == EM_AARCH64
						? pd_aarch64_sweep(sweep, code, address)
						: pd_x86_sweep(sweep, code, address);
	const enum pd_instruction_kind kind = operation.instruction.kind;
	if (kind == PD_INSN_OTHER)
		return operation;
	if (kind == PD_INSN_INVALID)
		operation.work = PD_WORK_TRAP;
	else if (kind == PD_INSN_JUMP || kind == PD_INSN_CONDITIONAL)
		operation.work = PD_WORK_BRANCH;
	else
		operation.work = PD_WORK_CALL;
	if (kind == PD_INSN_INDIRECT_JUMP)
		operation.table = sweep->table;
	sweep->table = (struct pd_jump_table){ 0 };
	return operation;
}
