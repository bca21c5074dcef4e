#include "pgo/bolt/blocks.h"

#include <elf.h>

#include "unit/unit.h"

#define START 0x1000
#define NOP 0x90
#define RETURN 0xc3

static struct pd_bolt_block block(uint32_t id, uint32_t offset, uint32_t instructions)
{
	return (struct pd_bolt_block){ id, instructions, 0xabcd0000 | (offset & 0xffff), true };
}

static void place(struct pd_bytes code, const struct pd_bolt_block *blocks, size_t count,
		  struct pd_block_place *ret)
{
	struct pd_arch arch;
	ck_assert(pd_arch_init(&arch, EM_X86_64));
	ck_assert(pd_place_blocks(&arch, code, START, blocks, count, true, ret));
}

PD_TEST(a_block_ends_at_a_branch_or_a_target)
{
	static const uint8_t code[] = {
		NOP, 0x74, 0x01, NOP, NOP, RETURN
	}; /* je to the last nop */
	const struct pd_bolt_block blocks[] = { block(0, 0, 0), block(1, 3, 0), block(2, 2, 1),
						block(3, 0xffff, 1) };
	struct pd_block_place places[4];
	place((struct pd_bytes){ code, sizeof(code) }, blocks, 4, places);
	ck_assert(places[0].start == START && places[0].end == START + 3);
	ck_assert(places[1].start == START + 3 && places[1].end == START + 4);
	ck_assert(places[2].verdict == PD_BLOCK_MISMATCHED && places[3].verdict == PD_BLOCK_ADDED);
}
END_TEST

PD_TEST(beyond_64_kib_only_the_order_can_tell)
{
	static uint8_t code[0x10100];
	memset(code, NOP, sizeof(code));
	const struct pd_bolt_block blocks[] = { block(0, 0, 1), block(1, 0x8000, 1),
						block(2, 0x10010, 1) };
	const struct pd_bolt_block fewer[] = { blocks[0], blocks[2] };
	struct pd_block_place places[3];
	place((struct pd_bytes){ code, sizeof(code) }, blocks, 3, places);
	ck_assert_uint_eq(places[2].start, START + 0x10010);
	place((struct pd_bytes){ code, sizeof(code) }, fewer, 2, places);
	ck_assert(places[0].verdict == PD_BLOCK_PLACED && places[1].verdict == PD_BLOCK_AMBIGUOUS);
}
END_TEST
