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
		assert_ok(pd_profile_write_binary(&profile, "p", NULL, &file));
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
	assert_ok(pd_profile_write_binary(&profile, "p", NULL, &file));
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

static void keep(void *sink, const char *message)
{
	pd_put_format(sink, "%s\n", message);
}

PD_TEST(text_says_what_it_cannot_hold)
{
	PD_SCOPED(pd_sink) warnings = { 0 };
	PD_SCOPED(pd_sink) text = { 0 };
	const struct pd_reporter reporter = { .warn = keep, .context = &warnings };
	PD_SCOPED(pd_profile) profile = profile_of("[a::b:1 @ 77]:1:1\n");
	profile.flags.is_flow_sensitive = true;
	assert_ok(pd_profile_write_text(&profile, "p", &reporter, PD_ESCAPE_NONE, &text));
	assert_wrote(
		&warnings,
		"p: LLVM misreads the name \"a::b\" in text; use --profile-format=extbinary\n"
		"p: the profile has MD5 names, which clang does not match in text; use --profile-format=extbinary\n"
		"p: text cannot say that the profile is flow-sensitive; use --profile-format=extbinary\n");
	pd_profile_name(&profile, 77, BYTES("two\nlines"));
	assert_fails(pd_profile_write_text(&profile, "p", NULL, PD_ESCAPE_NONE, &text),
		     "cannot hold the name");
}
END_TEST
