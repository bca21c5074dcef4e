/* The x86 half of sweep.h. */
#include "object/isa/sweep.h"
#include "object/isa/x86.h"

struct decoded {
	ZydisDecodedInstruction instruction;
	/*
	 * Only the first two operands are decoded. They include the one in memory, except in a few
	 * AVX instructions.
	 */
	ZydisDecodedOperand operands[2];
	const ZydisDecodedOperand *memory; /* the operand that is read or written there, or NULL */
};

#define OTHER_REGISTER 16

/* 0 to 15 for the general registers of 32 and 64 bits, and OTHER_REGISTER for the rest. */
static size_t number_of(ZydisRegister reg)
{
	if (reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15)
		return reg - ZYDIS_REGISTER_RAX;
	return reg >= ZYDIS_REGISTER_EAX && reg <= ZYDIS_REGISTER_R15D ? reg - ZYDIS_REGISTER_EAX
								       : OTHER_REGISTER;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       number_of(operand->reg.value) == number_of(reg);
}

static bool may_miss_cache(const ZydisDecodedOperand *memory)
{
	const ZydisRegister base = memory->mem.base;
	const bool is_fixed_or_on_stack = base == ZYDIS_REGISTER_NONE ||
					  base == ZYDIS_REGISTER_RIP ||
					  number_of(base) == number_of(ZYDIS_REGISTER_RSP);
	return (memory->actions & ZYDIS_OPERAND_ACTION_MASK_READ) &&
	       (!is_fixed_or_on_stack || memory->mem.index != ZYDIS_REGISTER_NONE);
}

static enum pd_work work_of(const struct decoded *decoded)
{
	switch (decoded->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_ENDBR32:
	case ZYDIS_MNEMONIC_ENDBR64:
		return PD_WORK_NOP;
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return PD_WORK_TRAP;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_LEAVE:
		return PD_WORK_PUSH_POP;
	default:
		return decoded->memory && may_miss_cache(decoded->memory) ? PD_WORK_LOAD
									  : PD_WORK_OTHER;
	}
}

static enum pd_frame_change frame_change_of(const struct decoded *decoded)
{
	const ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
	if (mnemonic == ZYDIS_MNEMONIC_LEAVE)
		return PD_FRAME_LEFT;
	if (!is_register(&decoded->operands[0], ZYDIS_REGISTER_RBP))
		return PD_FRAME_KEPT;
	if (mnemonic == ZYDIS_MNEMONIC_MOV &&
	    is_register(&decoded->operands[1], ZYDIS_REGISTER_RSP))
		return PD_FRAME_ENTERED;
	return mnemonic == ZYDIS_MNEMONIC_POP ? PD_FRAME_LEFT : PD_FRAME_KEPT;
}

/*
 * Position-independent i386 code finds its data from the GOT, and the GOT from a return address:
 *
 *     call 1f; 1: pop %ebx        or: call __x86.get_pc_thunk.bx
 *     add  $distance, %ebx
 */
static void find_got(struct pd_sweep *sweep, const struct decoded *decoded, uint64_t address)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	if (instruction->mnemonic == ZYDIS_MNEMONIC_CALL)
		sweep->return_address = address + instruction->length;
	else if (instruction->mnemonic == ZYDIS_MNEMONIC_ADD && sweep->return_address &&
		 instruction->raw.imm[0].size == 32 && !decoded->memory &&
		 !is_register(&decoded->operands[0], ZYDIS_REGISTER_ESP))
		sweep->got = (uint32_t)(sweep->return_address + instruction->raw.imm[0].value.u);
}

/* Remembers the table of an indexed read, in case a jump goes on to use the entry. */
static void note_table(struct pd_sweep *sweep, const struct decoded *decoded)
{
	const ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
	const ZydisDecodedOperand *memory = decoded->memory;
	uint64_t table = (uint64_t)memory->mem.disp.value;
	if (memory->mem.base != ZYDIS_REGISTER_NONE)
		table += sweep->got ? sweep->got : sweep->addresses[number_of(memory->mem.base)];
	const bool may_read_target = mnemonic == ZYDIS_MNEMONIC_JMP ||
				     mnemonic == ZYDIS_MNEMONIC_MOV ||
				     (mnemonic == ZYDIS_MNEMONIC_ADD && sweep->got);
	if (mnemonic == ZYDIS_MNEMONIC_MOVSXD)
		sweep->table = (struct pd_jump_table){ table, table, 0, 4, 0, true };
	else if (may_read_target && memory->size == decoded->instruction.stack_width)
		sweep->table = (struct pd_jump_table){ table, 0, 0, memory->mem.scale, 0, false };
}

/*
 * Tracks the steps of a jump through a table. In code at a fixed address that is `jmp
 * *table(,%rax,8)`, perhaps by way of a register. Position-independent code has:
 *
 *     lea    table(%rip), %rcx
 *     movslq (%rcx,%rax,4), %rax
 *     add    %rcx, %rax
 *     jmp    *%rax
 *
 * On i386, both the table's address and its entries count from the GOT:
 *
 *     mov    table@GOTOFF(%ebx,%eax,4), %eax
 *     add    %ebx, %eax
 *     jmp    *%eax
 *
 * The table of a computed goto has whole pointers in every kind of code, so nothing is added.
 */
static void follow_table(struct pd_sweep *sweep, const struct decoded *decoded, uint64_t address)
{
	const ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
	const ZydisDecodedOperand *operands = decoded->operands;
	if (mnemonic == ZYDIS_MNEMONIC_LEA && operands[1].mem.base == ZYDIS_REGISTER_RIP)
		sweep->addresses[number_of(operands[0].reg.value)] =
			address + decoded->instruction.length +
			(uint64_t)operands[1].mem.disp.value;
	const ZydisDecodedOperand *memory = decoded->memory;
	const bool adds_got = sweep->got && mnemonic == ZYDIS_MNEMONIC_ADD &&
			      operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE;
	if (memory && memory->mem.index != ZYDIS_REGISTER_NONE &&
	    memory->mem.scale * 8 == memory->size)
		note_table(sweep, decoded);
	if (adds_got) {
		sweep->table.base = sweep->got;
		sweep->table.is_signed = true;
	}
}

static struct pd_load load_of(const struct pd_sweep *sweep, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return sweep->loads[number_of(operand->reg.value)];
	const ZydisRegister base = operand->mem.base;
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->size != 64 ||
	    operand->mem.index != ZYDIS_REGISTER_NONE || base == ZYDIS_REGISTER_RSP ||
	    number_of(base) == OTHER_REGISTER)
		return (struct pd_load){ 0 };
	return pd_sweep_load(sweep, number_of(base), (uint64_t)operand->mem.disp.value);
}

/* Tracks which registers may hold a vtable's address, or a function that was read from one. */
static void follow_loads(struct pd_sweep *sweep, const struct decoded *decoded)
{
	const ZydisDecodedOperand *operands = decoded->operands;
	if (operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    (operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
		sweep->loads[number_of(operands[0].reg.value)] =
			decoded->instruction.mnemonic == ZYDIS_MNEMONIC_MOV
				? load_of(sweep, &operands[1])
				: (struct pd_load){ 0 };
}

struct pd_instruction pd_x86_sweep(struct pd_sweep *sweep, struct pd_bytes code, uint64_t address)
{
	struct decoded decoded = { .memory = NULL };
	ZydisDecoderContext context;
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&sweep->arch.x86, &context, code.data,
						      code.size, &decoded.instruction)))
		return pd_invalid_instruction(address, code.size > 0);
	const ZyanU8 count = PD_MIN(decoded.instruction.operand_count_visible, 2);
	if (count &&
	    ZYAN_FAILED(ZydisDecoderDecodeOperands(&sweep->arch.x86, &context, &decoded.instruction,
						   decoded.operands, count)))
		return pd_invalid_instruction(address, code.size > 0);
	for (size_t i = 0; i < count; i++) {
		if (decoded.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    decoded.operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN)
			decoded.memory = &decoded.operands[i];
	}
	if (sweep->arch.machine == EM_386 && !sweep->got)
		find_got(sweep, &decoded, address);
	follow_table(sweep, &decoded, address);
	follow_loads(sweep, &decoded);
	struct pd_instruction instruction = pd_x86_describe(&decoded.instruction, address);
	instruction.work = work_of(&decoded);
	const bool finds_got =
		sweep->arch.machine == EM_386 && !sweep->got && address == sweep->return_address;
	instruction.pops = instruction.work == PD_WORK_PUSH_POP && !finds_got &&
			   decoded.instruction.mnemonic != ZYDIS_MNEMONIC_PUSH;
	instruction.frame = frame_change_of(&decoded);
	instruction.slot = load_of(sweep, &decoded.operands[0]).slot;
	return instruction;
}
