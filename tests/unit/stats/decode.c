#include "stats/decode.h"
#include "unit/unit.h"

PD_TEST(a_value_is_base64_of_decimal)
{
	const struct pd_section section = section_of(BYTES("\1A\4MTI="
							   "\1B\4LTE="));
	struct pd_cursor cur = pd_cursor_at(&section, 0);
	struct pd_stat_pair pair;
	ck_assert(pd_stat_next(&cur, &pair) && pair.is_number && pair.value == 12);
	ck_assert(pd_stat_next(&cur, &pair) && !pair.is_number && pd_bytes_is(pair.key, "B"));
	ck_assert(!pd_stat_next(&cur, &pair) && !cur.why);
}
END_TEST
