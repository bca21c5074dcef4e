#include "object/code/function.h"
#include "unit/object/code/image.h"
#include "unit/unit.h"

#define CODE 0x1000
#define TABLE 0x8000

/* `expected` has a digit for each instruction: the number of its block. */
static void assert_blocks(const struct pd_function_code *function, const char *expected)
{
	char blocks[16] = "";
	ck_assert_uint_eq(function->instructions.count, strlen(expected));
	for (size_t i = 0; i < function->instructions.count; i++)
		blocks[i] = (char)('0' + function->instructions.items[i].block);
	ck_assert_str_eq(blocks, expected);
}

static void check(struct pd_bytes code, struct pd_bytes table, const char *quick,
		  const char *thorough)
{
	struct pd_arch arch;
	ck_assert(pd_arch_init(&arch, EM_X86_64));
	PD_SCOPED(pd_function_code) function = { 0 };
	ck_assert(pd_function_decode(&function, (struct pd_code){ &arch, code, CODE }));
	assert_blocks(&function, quick);
	struct image image = { 0 };
	ck_assert(pd_function_analyze(&function, (struct pd_code){ &arch, code, CODE },
				      add_section(&image, ".rodata", 0, TABLE, table),
				      &(struct pd_references){ 0 }));
	assert_blocks(&function, thorough);
	ck_assert_ptr_eq(pd_function_instruction(&function, CODE), function.instructions.items);
	ck_assert_ptr_null(pd_function_instruction(&function, CODE + 1));
	ck_assert_ptr_null(pd_function_instruction(&function, CODE + code.size));
}

PD_TEST(jumps_and_their_targets_divide_blocks_and_calls_do_not)
{
	/* test; je 1f; call *%rax; cltq; 1: ret; ret */
	check(BYTES("\x85\xff\x74\x04\xff\xd0\x48\x98\xc3\xc3"), BYTES(""), "001123", "001123");
}
END_TEST

PD_TEST(traps_and_padding_divide_blocks_only_in_the_thorough_way)
{
	/* ud2; nop; nop; cltq; nop; ret */
	check(BYTES("\x0f\x0b\x90\x90\x48\x98\x90\xc3"), BYTES(""), "000000", "011222");
}
END_TEST

PD_TEST(a_case_of_a_jump_table_starts_a_block)
{
	/* jmp *0x8000(,%rax,8); cltq; cltq; ret, with a case at each cltq */
	check(BYTES("\xff\x24\xc5\0\x80\0\0\x48\x98\x48\x98\xc3"),
	      BYTES("\x07\x10\0\0\0\0\0\0\x09\x10\0\0\0\0\0\0"), "0111", "0122");
}
END_TEST

PD_TEST(a_table_of_pointers_is_read_from_its_relocations)
{
	/* lea 0x8000(%rip), %rcx; jmp *(%rcx,%rax,8); cltq; cltq; ret */
	const struct pd_bytes code =
		BYTES("\x48\x8d\x0d\xf9\x6f\0\0\xff\x24\xc1\x48\x98\x48\x98\xc3");
	struct pd_reference entries[] = { { .place = TABLE, .addend = CODE + 10 },
					  { .place = TABLE + 8, .addend = CODE + 12 } };
	static const uint8_t zeros[16];
	struct pd_arch arch;
	ck_assert(pd_arch_init(&arch, EM_X86_64));
	PD_SCOPED(pd_function_code) function = { 0 };
	struct image image = { 0 };
	ck_assert(pd_function_analyze(&function, (struct pd_code){ &arch, code, CODE },
				      add_section(&image, ".data.rel.ro", 0, TABLE,
						  (struct pd_bytes){ zeros, sizeof(zeros) }),
				      &(struct pd_references){ entries, PD_COUNT(entries), 0 }));
	assert_blocks(&function, "00122");
	ck_assert(!function.tables.items[0].is_guess);
}
END_TEST
