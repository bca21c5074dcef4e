#include "pgo/profile/summary.h"

#include "unit/pgo/profile/texts.h"

PD_TEST(the_contexts_of_a_function_count_as_one)
{
	PD_SCOPED(pd_profile) profile = profile_of("[a:1 @ f]:0:3\n 1: 400\n 2: 0\n"
						   "[a:2 @ f]:0:4\n 1: 500\n"
						   "[a]:0:5\n 1: 45\n 2: 45\n 3: 9\n 4: 1\n");
	struct pd_profile_summary summary;
	assert_ok(pd_profile_summarize(&profile, &summary));
	ck_assert(summary.total == 1000 && summary.highest == 900 && summary.highest_head == 7);
	ck_assert(summary.lines == 6 && summary.functions == 2);
	ck_assert_uint_eq(pd_summary_count_at(&summary, 900000), 900);
	ck_assert_uint_eq(pd_summary_count_at(&summary, 900001), 45);
	ck_assert_uint_eq(summary.entries[10].lines, 3);
	ck_assert_uint_eq(pd_summary_count_at(&summary, PD_HOT_CUTOFF), 45);
	ck_assert_uint_eq(pd_summary_count_at(&summary, PD_COLD_CUTOFF), 9);
}
END_TEST

PD_TEST(an_inlinee_that_is_also_in_its_base_counts_once)
{
	PD_SCOPED(pd_profile) profile = profile_of(
		"a:0:0\n 1: f:0\n  1: 7\n  2: g:0\n   1: 20\n  !Attributes: 4\n 2: f:0\n  1: 1\n");
	struct pd_profile_summary summary;
	assert_ok(pd_profile_summarize(&profile, &summary));
	ck_assert(summary.total == 1 && summary.lines == 1);
}
END_TEST
