#include "object/isa/arch.h"
#include "unit/unit.h"

static void check(uint16_t machine, struct pd_bytes code, enum pd_instruction_kind kind,
		  uint64_t target)
{
	struct pd_arch arch;
	ck_assert(pd_arch_init(&arch, machine));
	const struct pd_instruction instruction = pd_arch_decode(&arch, code, 0x100);
	ck_assert_int_eq(instruction.kind, kind);
	ck_assert_uint_eq(instruction.size, code.size);
	ck_assert(!pd_has_target(kind) || instruction.target == target);
}

PD_TEST(x86_branches)
{
	check(EM_X86_64, BYTES("\xe8\xfb\xff\xff\xff"), PD_INSN_CALL, 0x100);
	check(EM_X86_64, BYTES("\x75\x08"), PD_INSN_CONDITIONAL, 0x10a);
	check(EM_X86_64, BYTES("\xff\xd0"), PD_INSN_INDIRECT_CALL, 0);
	check(EM_386, BYTES("\xff\xe0"), PD_INSN_INDIRECT_JUMP, 0);
	check(EM_386, BYTES("\xc3"), PD_INSN_RETURN, 0);
	check(EM_386, BYTES("\xe8"), PD_INSN_INVALID, 0);
}
END_TEST

PD_TEST(aarch64_branches)
{
	check(EM_AARCH64, BYTES("\xff\xff\xff\x97"), PD_INSN_CALL, 0xfc);
	check(EM_AARCH64, BYTES("\x02\0\0\x14"), PD_INSN_JUMP, 0x108);
	check(EM_AARCH64, BYTES("\x41\0\0\x54"), PD_INSN_CONDITIONAL, 0x108);
	check(EM_AARCH64, BYTES("\x40\0\0\x36"), PD_INSN_CONDITIONAL, 0x108);
	check(EM_AARCH64, BYTES("\0\x01\x3f\xd6"), PD_INSN_INDIRECT_CALL, 0);
	check(EM_AARCH64, BYTES("\0\x01\x1f\xd6"), PD_INSN_INDIRECT_JUMP, 0);
	check(EM_AARCH64, BYTES("\xff\x0b\x5f\xd6"), PD_INSN_RETURN, 0);
}
END_TEST
