#include "report/output/figures.h"
#include "unit/unit.h"

PD_TEST(digits_are_grouped_in_threes)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	pd_put_format(&sink, "%s %s %s %s", pd_grouped(0).text, pd_grouped(999).text,
		      pd_grouped(1000).text, pd_grouped(~(pd_u128)0).text);
	assert_wrote(&sink, "0 999 1,000 340,282,366,920,938,463,463,374,607,431,768,211,455");
}
END_TEST

PD_TEST(only_one_is_singular)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	pd_put_format(&sink, "%s, %s, %s", pd_counted(0, "call").text, pd_counted(1, "call").text,
		      pd_counted(1001, "call").text);
	assert_wrote(&sink, "0 calls, 1 call, 1,001 calls");
}
END_TEST

PD_TEST(a_percentage_is_not_rounded_to_all_or_nothing)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	static const uint32_t parts[] = { 0, 1, 12500, 99999, 100000 };
	for (size_t i = 0; i < PD_COUNT(parts); i++)
		pd_put(&sink, pd_percent(parts[i], 100000).text);
	pd_put(&sink, pd_percent(1, 0).text);
	assert_wrote(&sink, "0.0%<0.1%12.5%>99.9%100.0%");
}
END_TEST
