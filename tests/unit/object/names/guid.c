#include "object/names/guid.h"
#include "unit/unit.h"

/* MD5("abc") begins 900150983cd24fb0 (RFC 1321). */
PD_TEST(a_guid_is_the_start_of_the_md5)
{
	ck_assert_uint_eq(pd_guid(BYTES("abc")), 0xb04fd23c98500190);
}
END_TEST

PD_TEST(the_vector_code_agrees_with_nettle_at_every_length)
{
	static uint8_t text[400];
	struct pd_bytes names[300];
	uint64_t guids[PD_COUNT(names)], seed = 1;
	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = (uint8_t)next_random(&seed);
	for (size_t i = 0; i < PD_COUNT(names); i++)
		names[i] = (struct pd_bytes){ text + i % 97, i * 7 % PD_COUNT(names) };
	pd_guid_many(names, PD_COUNT(names), guids);
	for (size_t i = 0; i < PD_COUNT(names); i++)
		ck_assert_uint_eq(guids[i], pd_guid(names[i]));
}
END_TEST
