#include "object/names/rust.h"

#include <stdio.h>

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
					     "_Read_CsvHeader_line",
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

PD_TEST(an_identifier_is_no_hash_and_no_back_reference)
{
	const char *get = "_RNvMCsaaaaaaaaaaa_1aNtB2_6CsvRow6get_id";
	ck_assert(have_one_stem(get, "_RNvMCsbbbbbbbbbb_1aNtB2_6CsvRow6get_id"));
	ck_assert(!have_one_stem(get, "_RNvMCsaaaaaaaaaaa_1aNtB2_6CsvRow6set_id"));
	ck_assert(have_one_stem("_RNvCsaaaaaaaaaaa_1a4Bh_x", "_RNvCsbbbbbbbbbb_1a4Bh_x"));
	ck_assert(!have_one_stem("_RNvCsaaaaaaaaaaa_1a4Bh_x", "_RNvCsbbbbbbbbbb_1a4Bg_x"));
}

/* Each is an argument of a::f, and is followed by b::T, whose hash must still be found. */
PD_TEST(no_generic_argument_hides_a_later_hash)
{
	static const char *const arguments[] = {
		"Kj20_",		      /* 32usize, whose digits are no length */
		"Kln5_",		      /* -5i32 */
		"Ahj9_",		      /* [u8; 9] */
		"s",			      /* i16, which is no disambiguator */
		"FG0_UKCRL1_sEu",	      /* for<'a, 'b> unsafe extern "C" fn(&'a i16) */
		"DNtB2_1Ip4ItemhEL_",	      /* dyn a::I<Item = u8> */
		"NCNCNvB2_1g0s_0",	      /* a closure in a closure */
		"NtB2_u7_1lqs71d",	      /* a name in Punycode */
		"KVNtB2_1SS1xRe61_1yTb1_pEE", /* a::S { x: "a", y: (true, _) } */
	};
	for (size_t i = 0; i < PD_COUNT(arguments); i++) {
		char old[100], new[100];
		snprintf(old, sizeof(old), "_RINvCsaaa_1a1f%sNtCsbbb_1b1TE", arguments[i]);
		snprintf(new, sizeof(new), "_RINvCscc_1a1f%sNtCsdd_1b1TE", arguments[i]);
		ck_assert_msg(have_one_stem(old, new), "%s", arguments[i]);
	}
}

PD_TEST(a_name_that_is_cut_short_or_too_deep_keeps_its_rest)
{
	ck_assert(!have_one_stem("_RNvCsaaa_1a99Csbbb_", "_RNvCsaaa_1a99Csccc_"));
	char name[5000] = "_RINvCsaaa_1a1f";
	memset(name + strlen(name), 'T', sizeof(name) - strlen(name) - 1);
	ck_assert(have_one_stem(name, name));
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
