#include "object/elf/symbols.h"
#include "unit/unit.h"

PD_TEST(fragments_are_known_by_their_suffix)
{
	static const char *const names[][2] = {
		{ "f.cold", "f" },	{ "f.llvm.7.cold.0", "f.llvm.7" },
		{ "f.__part.12", "f" }, { "f.colder", "" },
		{ "f.resume", "" },	{ "cold", "" }
	};
	for (size_t i = 0; i < PD_COUNT(names); i++)
		ck_assert_msg(
			pd_bytes_is(pd_fragment_parent(pd_bytes_of(names[i][0])), names[i][1]),
			"%s", names[i][0]);
}
END_TEST
