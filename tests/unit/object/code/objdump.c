#include "object/code/objdump.h"
#include "unit/unit.h"

PD_TEST(kinds_of_line)
{
	static const struct {
		const char *text;
		enum pd_objdump_kind kind;
	} lines[] = {
		{ "Disassembly of section .text:", PD_OBJDUMP_SECTION },
		{ "000000000000001a <f(int)>:", PD_OBJDUMP_LABEL },
		{ "  1a:\t55   \tpush   %rbp", PD_OBJDUMP_INSTRUCTION },
		{ "      1a: d65f03c0     \tret", PD_OBJDUMP_INSTRUCTION },
		{ "000000000000001a <f+0x4> ret", PD_OBJDUMP_INSTRUCTION },
		{ "  1a:\t00 00 00 ", PD_OBJDUMP_OTHER },
		{ "\t\t\t1a: R_X86_64_PLT32\tg-0x4", PD_OBJDUMP_OTHER },
		{ "add:", PD_OBJDUMP_OTHER },
	};
	for (size_t i = 0; i < PD_COUNT(lines); i++) {
		const struct pd_objdump_line line = pd_objdump_parse(pd_bytes_of(lines[i].text));
		ck_assert_msg(line.kind == lines[i].kind, "%s", lines[i].text);
		ck_assert(line.kind < PD_OBJDUMP_LABEL || line.address == 0x1a);
	}
}
END_TEST
