#include "base/escape.h"
#include "unit/unit.h"

PD_TEST(controls_and_invalid_utf8_are_escaped_and_letters_are_not)
{
	const struct pd_bytes text = BYTES("a\t\"\\\x1b\xff\xc3\xa9\xc0\x80");
	PD_SCOPED(pd_sink) sink = { 0 };
	pd_put_escaped(&sink, text, PD_ESCAPE_TEXT);
	assert_wrote(&sink, "a\\t\"\\\\\\x1b\\xff\xc3\xa9\\xc0\\x80");
	pd_put_escaped(&sink, text, PD_ESCAPE_JSON);
	assert_wrote(&sink, "a\\t\\\"\\\\\\u001b\\ufffd\xc3\xa9\\ufffd\\ufffd");
}
END_TEST
