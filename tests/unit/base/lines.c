#include "base/lines.h"
#include "unit/unit.h"

PD_TEST(a_mark_and_line_endings_are_dropped)
{
	PD_SCOPED(pd_lines) lines = pd_lines_over("f", BYTES("\xef\xbb\xbfone\r\n\ntwo"));
	static const char *const expected[] = { "one", "", "two" };
	struct pd_bytes line;
	for (size_t i = 0; i < PD_COUNT(expected); i++)
		ck_assert(pd_lines_next(&lines, &line) && pd_bytes_is(line, expected[i]));
	ck_assert(!lines.was_terminated && !pd_lines_next(&lines, &line));
	assert_ok(pd_lines_finish(&lines));
}
END_TEST

PD_TEST(utf16_is_named)
{
	PD_SCOPED(pd_lines) lines = pd_lines_over("f", BYTES("\xff\xfe"
							     "a\0\n\0"));
	struct pd_bytes line;
	ck_assert(!pd_lines_next(&lines, &line));
	assert_fails(pd_lines_finish(&lines), "UTF-16");
}
END_TEST
