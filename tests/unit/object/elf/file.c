#include "object/elf/file.h"
#include "unit/unit.h"

PD_TEST(what_is_not_elf_is_named)
{
	struct pd_elf *elf;
	assert_fails(pd_elf_open("f",
				 BYTES("BC\xc0\xde"
				       "0123456789abcdef"),
				 false, &elf),
		     "bitcode");
	assert_fails(pd_elf_open("f",
				 BYTES("\xcf\xfa\xed\xfe"
				       "0123456789abcdef"),
				 false, &elf),
		     "Mach-O");
	assert_fails(pd_elf_open("f", BYTES("\177ELF\2\1\1"), false, &elf), "truncated");
}
END_TEST
