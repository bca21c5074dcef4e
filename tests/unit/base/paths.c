#include "base/paths.h"
#include "unit/unit.h"

PD_TEST(only_whole_directories_are_shared)
{
	ck_assert_uint_eq(pd_shared_directories(BYTES("/src/lib/a.c"), BYTES("/src/build")), 4);
	ck_assert_uint_eq(pd_shared_directories(BYTES("/src/lib/a.c"), BYTES("/src/lib")), 8);
	ck_assert_uint_eq(pd_shared_directories(BYTES("/src/lib2/a.c"), BYTES("/src/lib")), 4);
	ck_assert_uint_eq(pd_shared_directories(BYTES("/usr/a.h"), BYTES("/src")), 0);
	ck_assert_uint_eq(pd_shared_directories(BYTES("/usr/a.h"), BYTES("")), 0);
}
END_TEST

PD_TEST(only_whole_last_components_are_shared)
{
	ck_assert_uint_eq(pd_shared_last_components(BYTES("old/bin/app"), BYTES("/x/new/bin/app")),
			  2);
	ck_assert_uint_eq(pd_shared_last_components(BYTES("app"), BYTES("sbin/app")), 1);
	ck_assert_uint_eq(pd_shared_last_components(BYTES("bin/app"), BYTES("bin/myapp")), 0);
}
END_TEST
