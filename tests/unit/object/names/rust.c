#include "object/names/rust.h"

#include "object/names/suffixes.h"
#include "unit/unit.h"

#define METHOD "_ZN26_$LT$a..T$u20$as$u20$U$GT$1f17h0123456789abcdefE"

static bool have_one_stem(const char *a, const char *b)
{
	PD_SCOPED(pd_sink) first = { 0 };
	PD_SCOPED(pd_sink) second = { 0 };
	ck_assert(pd_is_rust_name(pd_bytes_of(a)) && pd_is_rust_name(pd_bytes_of(b)));
	pd_put_rust_stem(pd_bytes_of(a), &first);
	pd_put_rust_stem(pd_bytes_of(b), &second);
	return pd_bytes_equal(pd_sink_bytes(&first), pd_sink_bytes(&second));
}

PD_TEST(other_names_are_not_taken_for_rust)
{
	static const char *const names[] = { "",
					     "_R",
					     "_ZN",
					     "_ZN3foo3barEv",
					     "_Read",
					     "_ZN99999999999999999999999x",
					     "_ZN1f17h0123456789abcdefEv",
					     "_ZN1f17h0123456789abcdegE" };
	for (size_t i = 0; i < PD_COUNT(names); i++)
		ck_assert(!pd_is_rust_name(pd_bytes_of(names[i])));
}

PD_TEST(a_legacy_stem_lacks_only_the_hash)
{
	ck_assert(have_one_stem("_ZN1a1f17h0123456789abcdefE", "_ZN1a1f17hfedcba9876543210E"));
	ck_assert(!have_one_stem("_ZN1a1f17h0123456789abcdefE", "_ZN1a1g17h0123456789abcdefE"));
}

/* Both are a::f::<b::T, b::T>. The second T refers to the first, at offset 21 or 20. */
PD_TEST(a_shorter_hash_moves_the_back_references)
{
	const char *name = "_RINvCsaaaaaaaaaaa_1a1fNtCsbbbbbbbbbbb_1b1TBk_E";
	ck_assert(have_one_stem(name, "_RINvCscccccccccc_1a1fNtCsddddddddddd_1b1TBj_E"));
	ck_assert(!have_one_stem(name, "_RINvCscccccccccc_1a1fNtCsddddddddddd_1b1TB0_E"));
	ck_assert(!have_one_stem(name, "_RINvCsaaaaaaaaaaa_1a1fNtCsbbbbbbbbbbb_1b1UBk_E"));
}

PD_TEST(the_dots_of_a_legacy_name_start_no_suffix)
{
	struct pd_bytes name = pd_bytes_of(METHOD ".llvm.7");
	ck_assert(pd_is_cut_by_rustc(name));
	ck_assert(!pd_is_cut_by_rustc(pd_bytes_of("_ZN1a1f17h0123456789abcdefE.llvm.7")));
	ck_assert(pd_bytes_is(pd_without_suffixes(name), METHOD));
	while (pd_drop_suffix(&name))
		;
	ck_assert(pd_bytes_is(name, METHOD));
}
