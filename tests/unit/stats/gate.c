#include "stats/gate.h"
#include "unit/unit.h"

PD_TEST(fractions_are_compared_exactly)
{
	const pd_u128 huge = (pd_u128)1 << 100;
	ck_assert_int_eq(pd_compare_fractions(1, 8, 125, 1000), 0);
	ck_assert_int_lt(pd_compare_fractions(333, 1000, 1, 3), 0);
	ck_assert_int_gt(pd_compare_fractions(huge, huge + 1, huge - 1, huge), 0);
}
END_TEST

PD_TEST(fractions_agree_with_their_cross_products)
{
	uint64_t state = 1;
	for (int i = 0; i < 20000; i++) {
		/* Small terms are often equal, and the products of large ones still fit. */
		const int shift = i % 2 ? 61 : 1;
		const pd_u128 a = next_random(&state) >> shift, c = next_random(&state) >> shift;
		const pd_u128 b = (next_random(&state) >> shift) + 1;
		const pd_u128 d = (next_random(&state) >> shift) + 1;
		if (pd_compare_fractions(a, b, c, d) != PD_COMPARE(a * d, c * b))
			ck_abort_msg("case %d is ordered wrongly", i);
	}
}
END_TEST

/* 'h' if it holds, 'n' if it does not, and '?' if it cannot be tested. */
static char outcome_of(const char *text, struct pd_bytes stats_bytes)
{
	const struct pd_section section = section_of(stats_bytes);
	PD_AUTO(pd_stats) *stats = NULL;
	PD_SCOPED(pd_stat_sums) sums = { 0 };
	assert_ok(pd_stats_load(&section, 1, &stats));
	assert_ok(pd_stat_sums_add(&sums, stats, 0, stats->modules.count));
	struct pd_condition condition;
	ck_assert_pstr_eq(pd_condition_parse(text, &condition), NULL);
	const struct pd_outcome outcome =
		pd_condition_test(&condition, &(struct pd_gate_inputs){ .sums = &sums });
	const char *letter = outcome.value.unknown ? "?" : outcome.holds ? "h" : "n";
	ck_assert(pd_outcome_fails(&outcome) == (*letter != 'n'));
	return *letter;
}

/* The values are in base64. */
#define FUNCTIONS(stale, all) "\023NumStaleProfileFunc\4" stale "\021TotalProfiledFunc\4" all
#define ZERO "MA=="
#define ONE "MQ=="
#define THREE "Mw=="
#define EIGHT "OA=="

PD_TEST(each_relation_is_right_at_its_threshold)
{
	static const struct {
		const char *text;
		char outcome;
	} cases[] = {
		{ "stale-functions>12.5%", 'n' },  { "stale-functions>=12.5%", 'h' },
		{ "stale-functions<12.5%", 'n' },  { "stale-functions<=12.5%", 'h' },
		{ "stale-functions>12.49%", 'h' }, { "stale-functions<12.51%", 'h' },
		{ "stale-functions>=13%", 'n' },   { "stale-functions<=12%", 'n' },
		{ "stale-functions>0", 'h' },	   { "stale-functions>1", 'n' },
		{ "TotalProfiledFunc>=8", 'h' },   { " TotalProfiledFunc > 8.0 ", 'n' },
		{ "stale-samples>0%", '?' },	   { "NoSuchKey<1", '?' },
	};
	for (size_t i = 0; i < PD_COUNT(cases); i++)
		ck_assert_msg(outcome_of(cases[i].text, BYTES(FUNCTIONS(ONE, EIGHT))) ==
				      cases[i].outcome,
			      "%s", cases[i].text);
}
END_TEST

PD_TEST(a_third_is_not_rounded_to_any_number_of_digits)
{
	const struct pd_bytes third = BYTES(FUNCTIONS(ONE, THREE));
	ck_assert(outcome_of("stale-functions>33.3333333333333333333333333333333333%", third) ==
		  'h');
	ck_assert(outcome_of("stale-functions>33.3333333333333333333333333333333334%", third) ==
		  'n');
}
END_TEST

PD_TEST(a_ratio_is_of_the_sums_and_not_a_mean_of_the_modules)
{
	/* 1/1 and 0/3 make 25%; their mean is 50%. */
	const struct pd_bytes modules = BYTES(FUNCTIONS(ONE, ONE) FUNCTIONS(ZERO, THREE));
	ck_assert(outcome_of("stale-functions>=25%", modules) == 'h');
	ck_assert(outcome_of("stale-functions>25%", modules) == 'n');
}
END_TEST

PD_TEST(a_share_of_nothing_cannot_be_tested)
{
	ck_assert(outcome_of("stale-functions>5%", BYTES(FUNCTIONS(ZERO, ZERO))) == '?');
}
END_TEST

PD_TEST(a_threshold_that_has_no_exact_meaning_is_refused)
{
	static const char *const cases[][2] = {
		{ "stale-samples>0.05", "must be whole" },
		{ "stale-samples>+-1", "decimal number" },
		{ "stale-samples>1e3", "decimal number" },
		{ "stale-samples>1.2.3%", "decimal number" },
		{ "stale-samples>%", "missing" },
		{ "stale-samples>1234567890123456789012345678901234567", "36 digits" },
		{ "TotalProfiledFunc>5%", "only a ratio" },
	};
	for (size_t i = 0; i < PD_COUNT(cases); i++) {
		struct pd_condition condition;
		const char *why = pd_condition_parse(cases[i][0], &condition);
		ck_assert_msg(why && strstr(why, cases[i][1]), "%s", cases[i][0]);
	}
}
END_TEST
