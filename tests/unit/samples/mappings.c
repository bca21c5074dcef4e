#include "samples/mappings.h"
#include "unit/unit.h"

PD_TEST(a_later_mapping_replaces_only_what_it_covers)
{
	const struct pd_elf elf = { .path = "dir/app", .header.e_type = ET_DYN };
	PD_SCOPED(pd_mappings) mappings = { 0 };
	assert_ok(pd_mappings_init(&elf, &mappings));
	assert_ok(pd_mappings_add(&mappings,
				  BYTES("2 7/7: [0x1000(0x3000) @ 0x500 0:0 0 0]: r-xp /app")));
	assert_ok(pd_mappings_add(&mappings,
				  BYTES("2 7/7: [0x2000(0x1000) @ 0 0:0 0 0]: r-xp /lib")));
	assert_ok(pd_mappings_add(&mappings,
				  BYTES("2 7/7: [0x9000(0x1000) @ 0 0:0 0 0]: rw-p /app")));
	ck_assert_uint_eq(pd_mapped_offset(&mappings, 7, 0x1fff), 0x14ff);
	ck_assert_uint_eq(pd_mapped_offset(&mappings, 7, 0x2000), 0);
	ck_assert_uint_eq(pd_mapped_offset(&mappings, 7, 0x3000), 0x2500);
	ck_assert_uint_eq(pd_mapped_offset(&mappings, 7, 0x9001), 0);
	ck_assert_uint_eq(pd_mapped_offset(&mappings, 8, 0x2000), 0x1500);
}
END_TEST
