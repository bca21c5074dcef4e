#include "object/names/suffixes.h"

#include "unit/unit.h"

PD_TEST(only_the_suffixes_of_later_passes_go)
{
	static const char *const pairs[][2] = {
		{ "f.llvm.123", "f" },
		{ "f.specialized.2.llvm.9", "f" },
		{ "f.__uniq.77.llvm.9", "f.__uniq.77" },
		{ "f.resume", "f" },
		{ "f.cfi", "f" },
		{ "f.llvm.4.cfi", "f" },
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

PD_TEST(each_use_keeps_the_suffixes_that_it_needs)
{
	const struct pd_bytes name = pd_bytes_of("f.__uniq.1.memprof.2.llvm.3.cold");
	ck_assert(pd_bytes_is(pd_fragment_parent(name), "f.__uniq.1.memprof.2.llvm.3"));
	ck_assert(pd_bytes_is(pd_unpromoted_name(name), "f.__uniq.1.memprof.2"));
	ck_assert(pd_bytes_is(pd_source_name(name), "f.__uniq.1"));
	ck_assert(pd_bytes_equal(pd_profiled_name(name), name));
	ck_assert(pd_bytes_is(pd_without_suffixes(name), "f"));
	ck_assert(pd_bytes_is(pd_unique_suffix(name), ".__uniq.1"));
	ck_assert_uint_eq(pd_unique_suffix(pd_bytes_of("f.llvm.3")).size, 0);
	PD_SCOPED(pd_sink) stable = { 0 };
	pd_put_stable_name(name, &stable);
	ck_assert(pd_bytes_is(pd_sink_bytes(&stable), "f.memprof.2.cold"));
}
END_TEST
