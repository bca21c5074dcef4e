#include "pgo/generate/paths.h"

#include "unit/unit.h"

static void assert_compressed(const char *calls, const char *expected)
{
	uint32_t numbers[32];
	char text[33] = { 0 };
	for (size_t i = 0; calls[i]; i++)
		numbers[i] = (uint32_t)calls[i];
	const size_t count = pd_compress_recursion(numbers, strlen(calls));
	for (size_t i = 0; i < count; i++)
		text[i] = (char)numbers[i];
	ck_assert_str_eq(text, expected);
}

PD_TEST(one_turn_of_each_cycle_is_left)
{
	assert_compressed("", "");
	assert_compressed("aaaa", "a");
	assert_compressed("mababab", "mab");
	assert_compressed("mababa", "maba");
	assert_compressed("aabaabcc", "abc");
	assert_compressed("abcabdabc", "abcabdabc");
}
END_TEST
