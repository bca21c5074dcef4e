#include "base/ranges.h"
#include "unit/unit.h"

PD_TEST(ranges_that_overlap_are_joined)
{
	struct pd_range items[] = { { 9, UINT64_MAX }, { 1, 4 }, { 2, 3 }, { 4, 6 } };
	struct pd_ranges ranges = { items, PD_COUNT(items), PD_COUNT(items) };
	assert_ok(pd_ranges_merge(&ranges));
	ck_assert(ranges.count == 2 && items[0].first == 1 && items[0].last == 6);
	ck_assert(items[1].first == 9 && items[1].last == UINT64_MAX);
}
END_TEST
