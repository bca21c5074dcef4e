#include "check/gate.h"
#include "unit/unit.h"

PD_TEST(fractions_are_compared_exactly)
{
	const pd_u128 huge = (pd_u128)1 << 100;
	ck_assert_int_eq(pd_compare_fractions(1, 8, 125, 1000), 0);
	ck_assert_int_lt(pd_compare_fractions(333, 1000, 1, 3), 0);
	ck_assert_int_gt(pd_compare_fractions(huge, huge + 1, huge - 1, huge), 0);
}
END_TEST
