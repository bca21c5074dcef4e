#include "unit/unit.h"

PD_TEST(numbers_must_be_whole_and_fit)
{
	uint64_t value = 0;
	ck_assert(pd_parse_hex(BYTES("0X00ffFFffffffffffff"), &value) && value == UINT64_MAX);
	ck_assert(pd_parse_number(BYTES("010"), &value) && value == 10);
	static const char *const bad[] = { "", "0x", "1 ", "-1", "1g", "0x10000000000000000" };
	for (size_t i = 0; i < PD_COUNT(bad); i++)
		ck_assert(!pd_parse_hex(pd_bytes_of(bad[i]), &value));
	ck_assert(!pd_parse_decimal(BYTES("18446744073709551616"), &value));
}
END_TEST
