#include "object/names/suffixes.h"

#include "unit/unit.h"

PD_TEST(only_the_suffixes_of_later_passes_go)
{
	static const char *const pairs[][2] = {
		{ "f.llvm.123", "f" },
		{ "f.specialized.2.llvm.9", "f" },
		{ "f.__uniq.77.llvm.9", "f.__uniq.77" },
		{ "f.resume", "f" },
		{ "f.1", "f.1" },
		{ "f.llvm.x", "f.llvm.x" },
		{ ".resume", ".resume" },
	};
	for (size_t i = 0; i < PD_COUNT(pairs); i++)
		ck_assert(pd_bytes_is(pd_profiled_name(pd_bytes_of(pairs[i][0])), pairs[i][1]));
	ck_assert(pd_is_coroutine_part(pd_bytes_of("f.destroy.llvm.1")));
	ck_assert(!pd_is_coroutine_part(pd_bytes_of("destroy")));
}
END_TEST
