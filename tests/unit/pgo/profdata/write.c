#include "unit/pgo/profile/texts.h"

static const char *const texts[] = {
	"a:9:1\n 1: 5 c:3 b:2\n 1: vtables _ZTV1A:1 _ZTV1B:4\n 1.7: 0\n"
	" 2: c:4\n  1: 4\n  3: vtables _ZTV1A:2\n  !CFGChecksum: 3\n  !Attributes: 2\n !CFGChecksum: 5\n"
	"App\\\xff:2:2\n 1: 2\n !CFGChecksum: 0\n !Flat\n",
	"[a:1.2 @ b:3 @ c]:9:1\n 1: 9\n !Attributes: 1\n[a]:3:0\n[b]:3:0\n 4: 3 c:3\n",
	"18446744073709551615:18446744073709551615:0\n 4294967295: 1 12:1\n",
};

PD_TEST(nothing_is_lost_on_the_way_through_the_binary_form)
{
	for (size_t i = 0; i < 2 * PD_COUNT(texts); i++) {
		PD_SCOPED(pd_profile) profile = profile_of(texts[i / 2]);
		profile.flags.is_compressed = profile.flags.is_partial = i % 2;
		profile.flags.is_flow_sensitive = profile.flags.has_unique_names = !(i % 2);
		ck_assert(pd_profile_add_symbol(&profile, BYTES("z")) &&
			  pd_profile_add_symbol(&profile, BYTES("y")) &&
			  pd_profile_add_symbol(&profile, BYTES("z")));
		PD_SCOPED(pd_sink) file = { 0 };
		assert_ok(pd_profile_write_binary(&profile, "p", &file));
		PD_SCOPED(pd_profile) again = { 0 };
		assert_ok(pd_profile_read("p", pd_sink_bytes(&file), PD_PROFILE_WHOLE, &again));
		assert_profile(&again, texts[i / 2]);
		profile.flags.has_md5_names = i / 2 == 2;
		ck_assert_mem_eq(&again.flags, &profile.flags, sizeof(again.flags));
		ck_assert(again.symbols.count == 2 && pd_bytes_is(again.symbols.items[0], "y"));
	}
}
END_TEST

PD_TEST(what_a_newer_llvm_adds_is_refused_only_if_the_records_depend_on_it)
{
	enum {
		VERSION = 9,
		TABLE = 18,
		ENTRY = 32,
		LAST_FLAG = 15
	};
	PD_SCOPED(pd_profile) profile = profile_of("a:1:1\n");
	PD_SCOPED(pd_sink) file = { 0 };
	assert_ok(pd_profile_write_binary(&profile, "p", &file));
	file.data[VERSION] = 104;
	file.data[TABLE + LAST_FLAG] = 1;
	assert_ok(pd_profile_read("p", pd_sink_bytes(&file), PD_PROFILE_WHOLE, &profile));
	ck_assert(profile.flags.has_unknown_parts);
	file.data[TABLE + ENTRY + LAST_FLAG] = 1;
	assert_fails(pd_profile_read("p", pd_sink_bytes(&file), PD_PROFILE_WHOLE, &profile),
		     "type 2 with flags 0x100000000000000 is of an unknown form");
	file.data[VERSION] = 105;
	assert_fails(pd_profile_read("p", pd_sink_bytes(&file), PD_PROFILE_WHOLE, &profile),
		     "version 105");
}
END_TEST

PD_TEST(text_is_refused_where_it_would_lose_something)
{
	PD_SCOPED(pd_profile) profile = profile_of("[a::b:1 @ 77]:1:1\n");
	assert_fails(pd_profile_require_fits_text(&profile, "p"), "cannot hold the name \"a::b\"");
	profile.flags.is_preinlined = true;
	assert_fails(pd_profile_require_fits_text(&profile, "p"), "pre-inliner");
	profile.flags.is_flow_sensitive = true;
	assert_fails(pd_profile_require_fits_text(&profile, "p"), "flow-sensitive");

	PD_SCOPED(pd_profile) hashed = profile_of("77:1:1\n");
	assert_fails(pd_profile_require_fits_text(&hashed, "p"), "MD5 names");
	pd_profile_name(&hashed, 77, BYTES("two\nlines"));
	assert_fails(pd_profile_require_fits_text(&hashed, "p"), "cannot hold the name");

	/* With nothing to inline, the pre-inliner's flag makes no difference to clang. */
	PD_SCOPED(pd_profile) flat = profile_of("a:1:1\n");
	flat.flags.is_preinlined = true;
	assert_ok(pd_profile_require_fits_text(&flat, "p"));
}
END_TEST
