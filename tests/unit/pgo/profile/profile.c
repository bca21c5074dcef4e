#include "pgo/profile/profile.h"
#include "unit/unit.h"

static struct pd_profile_location at(uint32_t offset, uint32_t discriminator)
{
	return (struct pd_profile_location){ offset, discriminator };
}

PD_TEST(a_guid_gains_its_name_later)
{
	PD_SCOPED(pd_profile) profile = { 0 };
	const uint32_t name = pd_profile_name(&profile, 7, (struct pd_bytes){ 0 });
	ck_assert_uint_eq(pd_profile_name(&profile, 7, pd_bytes_of("f")), name);
	ck_assert(pd_bytes_is(profile.names.items[name].text, "f"));
}
END_TEST

PD_TEST(counts_add_up_by_location_and_saturate)
{
	PD_SCOPED(pd_profile) profile = { 0 };
	const uint32_t f =
		pd_profile_root(&profile, pd_profile_name(&profile, 7, pd_bytes_of("f")));
	const uint32_t plain = pd_profile_count(&profile, f, at(1, 0), 5);
	const uint32_t other = pd_profile_count(&profile, f, at(1, 2), UINT64_MAX);
	ck_assert_uint_eq(pd_profile_count(&profile, f, at(1, 0), 6), plain);
	ck_assert_uint_eq(pd_profile_count(&profile, f, at(1, 2), 6), other);
	ck_assert_uint_ne(pd_profile_site(&profile, f, at(0x80000001, 0)), other);
	ck_assert_uint_eq(profile.sites.items[plain].count, 11);
	ck_assert_uint_eq(profile.sites.items[other].count, UINT64_MAX);
}
END_TEST

PD_TEST(a_call_and_an_inlinee_at_one_site_are_distinct)
{
	PD_SCOPED(pd_profile) profile = { 0 };
	const uint32_t name = pd_profile_name(&profile, 7, pd_bytes_of("f"));
	const uint32_t root = pd_profile_root(&profile, name);
	const uint32_t site = pd_profile_site(&profile, root, at(3, 0));
	const uint32_t called = pd_profile_child(&profile, site, name, PD_PROFILE_CALLED);
	const uint32_t inlined = pd_profile_child(&profile, site, name, PD_PROFILE_INLINED);
	ck_assert_uint_eq(profile.frames.count, 3);
	ck_assert_uint_eq(profile.sites.items[site].first_child, inlined);
	ck_assert_uint_eq(profile.frames.items[inlined].next, called);
	ck_assert_uint_eq(profile.frames.items[called].parent, root);
	ck_assert_uint_eq(pd_profile_child(&profile, PD_NONE, name, PD_PROFILE_CALLED), PD_NONE);
}
END_TEST
