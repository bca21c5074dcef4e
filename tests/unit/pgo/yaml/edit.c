#include "pgo/yaml/edit.h"

#include "unit/unit.h"

PD_TEST(edits_keep_comments_and_line_breaks_and_count_characters)
{
	/* The first key is one character of two bytes, so the list's item ends at 6. */
	const struct pd_bytes text = pd_bytes_of("\xc3\xa9: [ 1 ]\r\nb: 2 # two\r\n");
	PD_SCOPED(pd_yaml_edits) edits = { 0 };
	PD_SCOPED(pd_sink) sink = { 0 };
	pd_yaml_set(&edits, (struct pd_yaml_collection){ .end = 14 }, (struct pd_yaml_pair){ 0 },
		    "c", pd_bytes_of("\nd: 3"));
	pd_yaml_append(&edits, (struct pd_yaml_collection){ .end = 6, .is_flow = true },
		       pd_bytes_of("4"));
	pd_yaml_insert(&edits, 0, 0, "---\n");
	ck_assert(pd_yaml_write(&edits, text, &sink));
	assert_wrote(&sink, "---\r\n\xc3\xa9: [ 1, 4 ]\r\nb: 2 # two\r\nc:\r\n  d: 3\r\n");
}
END_TEST
