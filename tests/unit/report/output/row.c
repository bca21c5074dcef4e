#include "report/output/row.h"
#include "unit/unit.h"

static void write_thing(struct pd_sink *sink, enum pd_format format)
{
	const struct pd_out out = { .sink = sink, .file = "f", .format = format };
	const uint64_t *absent = NULL;
	struct pd_row row = pd_row_begin(&out, "thing");
	pd_field_string(&row, "name", "a\t\"b\"");
	pd_field_number(&row, "count", (pd_u128)1 << 64);
	PD_FIELD_IF(absent, pd_field_number, &row, "gone", *absent);
	pd_fields_function(&row, 10, BYTES(""));
	pd_field_file(&row);
	pd_field_bool(&row, "last", true);
	pd_row_end(&row);
}

PD_TEST(json_names_each_field)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	write_thing(&sink, PD_JSON);
	assert_wrote(&sink, "{\"kind\":\"thing\",\"file\":\"f\",\"name\":\"a\\t\\\"b\\\"\","
			    "\"count\":18446744073709551616,\"gone\":null,"
			    "\"guid\":\"0x000000000000000a\",\"function\":null,\"last\":true}\n");
}
END_TEST

PD_TEST(tsv_has_the_values_alone)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	write_thing(&sink, PD_TSV);
	assert_wrote(&sink, "a\\t\"b\"\t18446744073709551616\t\t0x000000000000000a\t\tf\ttrue\n");
}
END_TEST

PD_TEST(lists_and_objects_get_their_commas)
{
	PD_SCOPED(pd_sink) sink = { 0 };
	const struct pd_out out = { .sink = &sink, .format = PD_JSON };
	struct pd_row row = pd_row_begin(&out, "thing");
	pd_field_begin_list(&row, "none");
	pd_field_end_list(&row);
	pd_field_begin_list(&row, "parts");
	for (uint32_t size = 1; size <= 2; size++) {
		pd_field_begin_object(&row, NULL);
		pd_field_number(&row, "size", size);
		pd_field_end_object(&row);
	}
	pd_field_end_list(&row);
	pd_row_end(&row);
	assert_wrote(&sink, "{\"kind\":\"thing\",\"file\":null,\"none\":[],"
			    "\"parts\":[{\"size\":1},{\"size\":2}]}\n");
}
END_TEST
