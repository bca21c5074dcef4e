#include "object/isa/sweep.h"
#include "object/isa/x86.h"
#include "unit/unit.h"

PD_TEST(x86_branches_through_fixed_addresses)
{
	/* call *0x20(%rip), bnd jmp *-0x10(%rip), call *0x20(%rbx) and jmp *0x20 */
	ck_assert_uint_eq(pd_x86_branch_slot(EM_X86_64, BYTES("\xff\x15\x20\0\0\0"), 0x100, 0),
			  0x126);
	ck_assert_uint_eq(
		pd_x86_branch_slot(EM_X86_64, BYTES("\xf2\xff\x25\xf0\xff\xff\xff"), 0x100, 0),
		0xf7);
	ck_assert_uint_eq(pd_x86_branch_slot(EM_X86_64, BYTES("\xff\x93\x20\0\0\0"), 0x100, 0x4000),
			  0);
	ck_assert_uint_eq(pd_x86_branch_slot(EM_386, BYTES("\xff\x93\x20\0\0\0"), 0x100, 0x4000),
			  0x4020);
	ck_assert_uint_eq(pd_x86_branch_slot(EM_386, BYTES("\xff\x93\x20\0\0\0"), 0x100, 0), 0);
	ck_assert_uint_eq(pd_x86_branch_slot(EM_386, BYTES("\xff\x25\x20\0\0\0"), 0x100, 0), 0x20);
	ck_assert_uint_eq(pd_x86_branch_slot(EM_X86_64, BYTES("\xff\xd0"), 0x100, 0), 0);
}
END_TEST

static void check_stub(struct pd_bytes code, uint64_t target, uint64_t got_slot)
{
	const struct pd_stub_jump jump = pd_aarch64_stub_jump(code, 0x1010);
	ck_assert_uint_eq(jump.target, target);
	ck_assert_uint_eq(jump.got_slot, got_slot);
}

#define ADRP_X16_NEXT_PAGE "\x10\0\0\xb0"
#define ADD_X16_0X18 "\x10\x62\0\x91"
#define BR_X16 "\0\x02\x1f\xd6"

PD_TEST(aarch64_plt_stubs_and_veneers)
{
	/* adrp; ldr x17, [x16, #0x18]; add; br x17 */
	check_stub(BYTES(ADRP_X16_NEXT_PAGE "\x11\x0e\x40\xf9" ADD_X16_0X18 "\x20\x02\x1f\xd6"), 0,
		   0x2018);
	check_stub(BYTES(ADRP_X16_NEXT_PAGE ADD_X16_0X18 BR_X16), 0x2018, 0);
	/* b .+8 */
	check_stub(BYTES("\x02\0\0\x14"), 0x1018, 0);
	/* ldr x16, .+8; br x16; .xword 0x100000040 */
	check_stub(BYTES("\x50\0\0\x58" BR_X16 "\x40\0\0\0\1\0\0\0"), 0x100000040, 0);
	/* ldr x16, .+16; adr x17, .; add x16, x16, x17; br x16; .xword 0x40 */
	check_stub(BYTES("\x90\0\0\x58\x11\0\0\x10\x10\x02\x11\x8b" BR_X16 "\x40\0\0\0\0\0\0\0"),
		   0x1054, 0);
	check_stub(BYTES(ADRP_X16_NEXT_PAGE), 0, 0);
}
END_TEST
