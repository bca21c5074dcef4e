#include "report/table.h"
#include "unit/unit.h"

PD_TEST(columns_align_and_lines_do_not_end_in_spaces)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	pd_put_table(&sink,
		     BYTES(" \xc3\xa9\t1,234,567\tbytes\n a line outside the table\n"
			   " \033[1mabc\033[0m\t0\t\n"),
		     "lrl");
	assert_wrote(&sink, " \xc3\xa9    1,234,567  bytes\n a line outside the table\n"
			    " \033[1mabc\033[0m          0\n");
}
END_TEST

PD_TEST(a_percentage_is_not_rounded_to_all_or_nothing)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	static const uint32_t parts[] = { 0, 1, 12500, 99999, 100000 };
	for (size_t i = 0; i < PD_COUNT(parts); i++)
		pd_put_percent(&sink, parts[i], 100000);
	assert_wrote(&sink, "0.0%<0.1%12.5%>99.9%100.0%");
}
END_TEST
