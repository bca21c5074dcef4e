#include "report/row.h"
#include "unit/unit.h"

static const struct pd_layout layout = {
	.kind = "thing",
	.tsv = "{name}\t{count}\t{gone|count}\t{gone}\t{file}\n",
	.title = "Things\n",
	.headings = "name\tcount\tparts",
	.text = "{name}\t{count}\t{#parts}{+}, {/}{size:plain} {unit}{size:s}{/}{^parts}none{/}\n",
	.align = "lrl",
	.most_rows = 2,
};

static void add_thing(struct pd_report *report, const char *name, uint64_t count, uint32_t parts)
{
	pd_row_begin(report, &layout);
	pd_field_string(report, "name", name);
	pd_field_number(report, "count", count);
	pd_field_number(report, "gone", 5);
	pd_field_known_if(report, false);
	pd_field_list(report, "parts");
	for (uint32_t i = 0; i < parts; i++) {
		pd_field_object(report, NULL);
		pd_field_number(report, "size", 1 + 1000 * i);
		pd_row_hide_rest(report);
		pd_field_bool(report, "secret", true);
		pd_field_close(report);
	}
	pd_field_close(report);
	pd_field_hex64(report, "guid", 10);
	pd_row_hide_rest(report);
	pd_field_string(report, "unit", "byte");
	pd_row_end(report);
}

static void write_things(struct pd_sink *sink, enum pd_format format, size_t count)
{
	const struct pd_out out = { .sink = sink, .file = "f", .format = format };
	PD_SCOPED(pd_report) report = { .out = &out };
	add_thing(&report, "a\t{b}", 1234567, 2);
	for (size_t i = 1; i < count; i++)
		add_thing(&report, "c", 0, 0);
	pd_report_say(&report, "The end\n");
}

PD_TEST(json_has_every_field_but_the_hidden_ones)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	write_things(&sink, PD_JSON, 1);
	assert_wrote(&sink,
		     "{\"kind\":\"thing\",\"file\":\"f\",\"name\":\"a\\t{b}\",\"count\":1234567,"
		     "\"gone\":null,\"parts\":[{\"size\":1},{\"size\":1001}],"
		     "\"guid\":\"0x000000000000000a\"}\n");
}
END_TEST

PD_TEST(tsv_has_every_row_and_no_words)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	write_things(&sink, PD_TSV, 3);
	assert_wrote(&sink, "a\\t{b}\t1234567\t1234567\t\tf\nc\t0\t0\t\tf\nc\t0\t0\t\tf\n");
}
END_TEST

PD_TEST(text_is_a_table_of_the_first_rows)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	write_things(&sink, PD_TEXT, 5);
	assert_wrote(&sink, "Things\n"
			    "name        count  parts\n"
			    "a\\t{b}  1,234,567  1 byte, 1001 bytes\n"
			    "c               0  none\n"
			    "  and 3 more, which --format=json lists\n"
			    "The end\n");
}
END_TEST

PD_TEST(sections_tell_zero_from_null)
{
	static const struct pd_layout tags = {
		.text = "{#zero}a{#zero}b{/}c{/}{^zero}d{/}{?zero}e{/}{?null}f{/}{^absent}g{/} "
			"{pair.part/pair.whole} {pair.part/zero}{#pair}{part:hex8}{zero}{/}",
	};
	PD_SCOPED(pd_sink) sink = { 0 };
	const struct pd_out out = { .sink = &sink };
	PD_SCOPED(pd_report) report = { .out = &out };
	pd_row_begin(&report, &tags);
	pd_field_number(&report, "zero", 0);
	pd_field_null(&report, "null");
	pd_field_object(&report, "pair");
	pd_field_number(&report, "part", 1);
	pd_field_number(&report, "whole", 8);
	pd_field_close(&report);
	pd_row_end(&report);
	assert_wrote(&sink, "deg 12.5% 0x000000010");
}
END_TEST
