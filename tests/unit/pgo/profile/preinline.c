#include "pgo/profile/preinline.h"

#include "unit/pgo/profile/texts.h"

#define CONTEXTS                                               \
	"[main]:101:1\n 1: 1\n 2: 90 hot:90\n 3: 10 warm:10\n" \
	"[main:2 @ hot]:90:90\n 1: 90\n[main:3 @ warm]:10:10\n 1: 10\n"
#define MAIN "[main]:101:1\n 1: 1\n 2: 90 hot:90\n 3: 10 warm:10\n"
#define HOT "[main:2 @ hot]:90:90\n 1: 90\n !Attributes: 2\n"

static void assert_decided(const char *size_text, struct pd_inline_rules rules,
			   const char *expected)
{
	PD_SCOPED(pd_profile) profile = profile_of(CONTEXTS);
	PD_SCOPED(pd_profile) sizes = profile_of(size_text);
	assert_ok(pd_preinline(&profile, &sizes, rules));
	assert_profile(&profile, expected);
}

PD_TEST(a_cold_call_is_left_however_small_its_callee)
{
	assert_decided("[main]:50:0\n[hot]:20:0\n[warm]:0:0\n",
		       (struct pd_inline_rules){ 10, 90, 1500 }, MAIN HOT "[warm]:10:10\n 1: 10\n");
}
END_TEST

/* 10 calls are a tenth of the way from 0 to 100, which allows a tenth of 100 times 3 bytes. */
PD_TEST(the_allowed_size_grows_with_the_calls)
{
	const struct pd_inline_rules rules = { 0, 100, 3 };
	assert_decided("[main]:50:0\n[hot]:270:0\n[warm]:31:0\n", rules,
		       MAIN HOT "[warm]:10:10\n 1: 10\n");
	assert_decided("[main]:50:0\n[hot]:270:0\n[warm]:30:0\n", rules,
		       MAIN HOT "[main:3 @ warm]:10:10\n 1: 10\n !Attributes: 2\n");
}
END_TEST

PD_TEST(a_caller_stops_growing_at_twelve_times_its_size)
{
	assert_decided("[main]:10:0\n[hot]:110:0\n[warm]:1:0\n",
		       (struct pd_inline_rules){ 0, 90, 1500 }, MAIN HOT "[warm]:10:10\n 1: 10\n");
}
END_TEST
