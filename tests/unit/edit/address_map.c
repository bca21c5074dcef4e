#include "edit/address_map.h"
#include "unit/unit.h"

static uint64_t target_of(const struct pd_address_map *map, uint64_t address)
{
	const uint32_t rule = pd_address_map_find(map, address, map->spans.items)->rule;
	return rule == PD_NONE ? address : pd_rule_target(map, &map->rules.items[rule], 0, address);
}

PD_TEST(an_address_overrides_its_range_and_the_end_is_excluded)
{
	PD_SCOPED(pd_lines) lines =
		pd_lines_over("map", BYTES("14 99\n10-20 100\nffffffffffffffff 1"));
	PD_SCOPED(pd_address_map) map = { 0 };
	assert_ok(pd_address_map_read(&map, &lines));
	static const uint64_t moves[][2] = { { 0xf, 0xf },    { 0x10, 0x100 }, { 0x14, 0x99 },
					     { 0x15, 0x105 }, { 0x20, 0x20 },  { UINT64_MAX, 1 } };
	for (size_t i = 0; i < PD_COUNT(moves); i++)
		ck_assert_uint_eq(target_of(&map, moves[i][0]), moves[i][1]);
}
END_TEST

PD_TEST(an_overlap_names_both_lines)
{
	PD_SCOPED(pd_lines) lines = pd_lines_over("map", BYTES("18-30 1\n\n10-20 2\n"));
	PD_SCOPED(pd_address_map) map = { 0 };
	assert_fails(pd_address_map_read(&map, &lines), "map:3: this rule and the one on line 1");
}
END_TEST
