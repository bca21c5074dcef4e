#include "unit/unit.h"

PD_TEST(leb128_values_worked_out_by_hand)
{
	const struct pd_section section =
		section_of(BYTES("\x7f\xe5\x8e\x26\x7f\xc0\xbb\x78"
				 "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"));
	struct pd_cursor cur = pd_cursor_at(&section, 0);
	ck_assert_uint_eq(pd_cursor_uleb(&cur), 127);
	ck_assert_uint_eq(pd_cursor_uleb(&cur), 624485);
	ck_assert_int_eq(pd_cursor_sleb(&cur), -1);
	ck_assert_int_eq(pd_cursor_sleb(&cur), -123456);
	ck_assert_uint_eq(pd_cursor_uleb(&cur), UINT64_MAX);
	assert_ok(pd_cursor_error(&cur));
}
END_TEST

PD_TEST(the_first_failure_is_kept_with_its_offset)
{
	const struct pd_section section =
		section_of(BYTES("\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02\x05"));
	struct pd_cursor cur = pd_cursor_at(&section, 1);
	ck_assert_uint_eq(pd_cursor_uleb(&cur), 0);
	ck_assert_uint_eq(pd_cursor_u64(&cur), 0);
	assert_fails(pd_cursor_error(&cur), "f: .s+0x1: ");
}
END_TEST
