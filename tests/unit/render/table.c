#include "render/table.h"
#include "unit/unit.h"

PD_TEST(columns_align_and_lines_do_not_end_in_spaces)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	const struct pd_out out = { .sink = &sink };
	PD_SCOPED(pd_table) table = pd_table_make(&out, "lrl");
	pd_table_format(&table, PD_PLAIN, "\xc3\xa9");
	pd_table_count(&table, PD_PLAIN, 1234567);
	pd_table_format(&table, PD_PLAIN, "bytes");
	pd_table_format(&table, PD_PLAIN, "abc");
	pd_table_count(&table, PD_PLAIN, 0);
	pd_table_cell(&table, PD_PLAIN);
	pd_table_put(&table, &out, 1);
	assert_wrote(&sink, " \xc3\xa9    1,234,567  bytes\n abc          0\n");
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
