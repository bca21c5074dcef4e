#include "probes/format/discriminator.h"
#include "unit/unit.h"

PD_TEST(both_layouts)
{
	struct pd_discriminator call;
	ck_assert_ptr_null(pd_discriminator_decode(0x0b20003f, &call));
	ck_assert(call.index == 7 && call.type == PD_DIRECT_CALL && !call.has_base);
	ck_assert_ptr_null(pd_discriminator_decode(0x1b22002f, &call));
	ck_assert(call.index == 5 && call.factor == 100 && call.has_base && call.base == 2);
	ck_assert_uint_eq(pd_discriminator_encode(&call), 0x1b22002f);
	ck_assert_uint_eq(pd_discriminator_index(7), 0);
}
END_TEST

PD_TEST(parts_of_an_ordinary_discriminator)
{
	ck_assert(pd_base_discriminator(0) == 0 && pd_duplication_factor(0) == 1);
	ck_assert(pd_base_discriminator(0x21) == 0 && pd_duplication_factor(0x21) == 8);
	ck_assert(pd_base_discriminator(0x802) == 1 && pd_duplication_factor(0x802) == 8);
	/* 33 needs the long form: its low five bits, the flag, then the rest. */
	ck_assert(pd_base_discriminator(0x100c2) == 33 && pd_duplication_factor(0x100c2) == 2);
}
END_TEST
