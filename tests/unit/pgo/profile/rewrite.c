#include "pgo/profile/rewrite.h"

#include "object/names/guid.h"
#include "unit/pgo/profile/texts.h"

/* The frame that was read with this total. */
static uint32_t with_total(const struct pd_profile *profile, uint64_t total)
{
	uint32_t frame = 0;
	while (profile->frames.items[frame].total != total)
		frame++;
	return frame;
}

PD_TEST(a_promoted_context_joins_the_root_and_brings_its_callees)
{
	PD_SCOPED(pd_profile) profile =
		profile_of("[main:1 @ f]:10:2\n 1: 2\n 2: 8 g:8\n"
			   "[main:1 @ f:2 @ g]:8:8\n 1: 8\n !Attributes: 1\n"
			   "[main:1 @ f:3 @ h]:4:4\n 1: 4\n"
			   "[f]:1:1\n 2: 1 g:1\n"
			   "[f:2 @ g:1 @ h]:3:3\n 1: 3\n");
	uint32_t heirs[8] = { 0 };
	const uint32_t g = with_total(&profile, 8);
	assert_ok(pd_profile_promote(&profile, with_total(&profile, 10), heirs));
	ck_assert_uint_eq(heirs[g], profile.frames.items[with_total(&profile, 3)].parent);
	assert_ok(pd_profile_compact(&profile));
	assert_profile(&profile, "[f]:11:3\n 1: 2\n 2: 9 g:9\n"
				 "[f:2 @ g]:8:8\n 1: 8\n !Attributes: 1\n"
				 "[f:3 @ h]:4:4\n 1: 4\n"
				 "[f:2 @ g:1 @ h]:3:3\n 1: 3\n");
	ck_assert_uint_eq(profile.frames.count, 4);
}
END_TEST

PD_TEST(promoting_a_recursive_context_loses_nothing)
{
	PD_SCOPED(pd_profile) profile = profile_of(
		"[f]:1:0\n[f:1 @ f]:2:0\n[f:1 @ f:1 @ f]:4:0\n[f:1 @ f:1 @ f:1 @ f]:8:0\n");
	assert_ok(pd_profile_promote(&profile, with_total(&profile, 2), NULL));
	assert_ok(pd_profile_compact(&profile));
	assert_profile(&profile, "[f:1 @ f:1 @ f]:8:0\n[f:1 @ f]:4:0\n[f]:3:0\n");
}
END_TEST

PD_TEST(renaming_reaches_every_use_and_can_swap)
{
	PD_SCOPED(pd_profile) profile = profile_of("a:9:1\n 1: 5 b:3 c:2\n 2: c:4\n  1: 4\n"
						   "b:3:3\n 1: 3\n !CFGChecksum: 7\n"
						   "c:2:2\n 1: 2\n");
	ck_assert(pd_profile_add_symbol(&profile, BYTES("c")));
	const struct pd_profile_name a = { pd_guid(BYTES("a")), BYTES("a") };
	const struct pd_profile_name b = { pd_guid(BYTES("b")), BYTES("b") };
	const struct pd_profile_rename renames[] = {
		{ a.guid, b }, { b.guid, a }, { pd_guid(BYTES("c")), a }, { 12345, b }
	};
	assert_ok(pd_profile_rename(&profile, renames, PD_COUNT(renames)));
	assert_profile(&profile, "b:9:1\n 1: 5 a:5\n 2: a:4\n  1: 4\n"
				 "a:5:5\n 1: 5\n !CFGChecksum: 7\n");
	ck_assert(pd_bytes_is(profile.symbols.items[0], "a"));
}
END_TEST

#define CONTEXTS                                     \
	"[main]:50:0\n 1: 50\n"                      \
	"[main:1 @ f:2 @ g]:20:0\n 1: 20\n"          \
	"[main:1 @ f]:6:0\n 1: 6\n !Attributes: 1\n" \
	"[main:2 @ f]:5:0\n 1: 5\n"                  \
	"[main:3 @ f:1 @ h]:2:0\n 1: 2\n"            \
	"[k]:1:0\n 1: 1\n"

PD_TEST(cold_contexts_keep_their_last_frames)
{
	PD_SCOPED(pd_profile) profile = profile_of(CONTEXTS);
	assert_ok(pd_profile_merge_cold(&profile, 6, 2));
	assert_profile(&profile, "[main]:50:0\n 1: 50\n[main:1 @ f:2 @ g]:20:0\n 1: 20\n"
				 "[main:1 @ f]:6:0\n 1: 6\n !Attributes: 1\n"
				 "[main:2 @ f]:5:0\n 1: 5\n[f:1 @ h]:2:0\n 1: 2\n[k]:1:0\n 1: 1\n");
	assert_ok(pd_profile_merge_cold(&profile, 7, 1));
	assert_ok(pd_profile_trim(&profile, 7, false));
	assert_profile(&profile, "[main]:50:0\n 1: 50\n[main:1 @ f:2 @ g]:20:0\n 1: 20\n"
				 "[f]:11:0\n 1: 11\n");
}
END_TEST

PD_TEST(trimming_roots_leaves_their_contexts_and_takes_their_inlinees)
{
	PD_SCOPED(pd_profile) contexts = profile_of("[a]:1:0\n[a:1 @ b]:2:0\n[c]:9:0\n");
	assert_ok(pd_profile_trim(&contexts, 9, true));
	assert_profile(&contexts, "[c]:9:0\n[a:1 @ b]:2:0\n");
	PD_SCOPED(pd_profile) flat = profile_of("a:8:0\n 1: b:8\nc:9:0\n 1: b:1\n");
	assert_ok(pd_profile_trim(&flat, 9, true));
	assert_profile(&flat, "c:9:0\n 1: b:1\n");
	ck_assert_uint_eq(flat.frames.count, 2);
}
END_TEST

PD_TEST(nesting_replaces_a_call_by_its_callee)
{
	PD_SCOPED(pd_profile) profile = profile_of("[a]:21:1\n 1: 1\n 2: 10 b:10\n 3: 10 b:4 c:6\n"
						   "[a:2 @ b]:30:10\n 1: 30\n !Attributes: 2\n"
						   "[a:3 @ b]:12:4\n 1: 12\n"
						   "[a:3 @ c:1 @ d]:5:5\n 1: 5\n"
						   "[d]:2:2\n 1: 2\n");
	assert_ok(pd_profile_nest(&profile));
	assert_profile(&profile, "a:49:1\n 1: 1\n 3: 6 c:6\n"
				 " 2: b:30\n  1: 30\n  !Attributes: 2\n 3: b:12\n  1: 12\n"
				 "d:7:7\n 1: 7\n");
}
END_TEST

PD_TEST(totals_are_summed_through_inlinees)
{
	PD_SCOPED(pd_profile) profile =
		profile_of("a:99:0\n 1: 1\n 2: b:99\n  1: 2\n  2: c:0\n   1: 4\n");
	pd_profile_sum_totals(&profile);
	assert_profile(&profile, "a:7:0\n 1: 1\n 2: b:6\n  1: 2\n  2: c:4\n   1: 4\n");
}
END_TEST
