#include "report/output/table.h"
#include "unit/unit.h"

PD_TEST(columns_align_and_lines_do_not_end_in_spaces)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	struct pd_table table = { .out = &(struct pd_out){ .sink = &sink }, .align = "lrl" };
	pd_put(pd_table_row(&table)->sink,
	       " \xc3\xa9\t1,234,567\tbytes\n a line outside the table\n");
	pd_put(pd_table_row(&table)->sink, " \033[1mabc\033[0m\t0\t\n");
	pd_table_end(&table);
	assert_wrote(&sink, " \xc3\xa9    1,234,567  bytes\n a line outside the table\n"
			    " \033[1mabc\033[0m          0\n");
}
END_TEST

static void write_rows(struct pd_sink *sink, size_t rows, size_t max_rows)
{
	struct pd_table table = { .out = &(struct pd_out){ .sink = sink },
				  .align = "lr",
				  .title = "Things\n",
				  .headings = "name\tcount",
				  .max_rows = max_rows };
	for (size_t i = 0; i < rows; i++) {
		const struct pd_out *cells = pd_table_row(&table);
		if (cells)
			pd_put_format(cells->sink, "a\t%zu\n", i);
	}
	pd_table_end(&table);
}

PD_TEST(rows_past_the_limit_are_counted)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	write_rows(&sink, 5, 2);
	assert_wrote(&sink, "Things\n"
			    "name  count\n"
			    "a         0\n"
			    "a         1\n"
			    "  and 3 more, which --limit=all lists\n");
}
END_TEST

PD_TEST(a_table_without_rows_has_no_title)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	write_rows(&sink, 0, 2);
	ck_assert_uint_eq(sink.size, 0);
}
END_TEST

PD_TEST(a_long_table_repeats_its_headings)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	write_rows(&sink, 4097, 0);
	pd_put_char(&sink, '\0');
	ck_assert_str_eq(strstr((const char *)sink.data, "4095"),
			 "4095\nname  count\na      4096\n");
}
END_TEST
