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

enum {
	SPACE = 600,
	NOWHERE = 1 << 20
};

/* Adds a rule, and writes what it means for each of its addresses into `expected`. */
static void add_rule(struct pd_address_map *map, uint64_t *expected, uint64_t first, uint64_t last,
		     enum pd_rule_kind kind, uint64_t target)
{
	const struct pd_rule rule = {
		.first = first, .last = last, .count = target % 5 != 0, .kind = (uint8_t)kind
	};
	assert_ok(pd_address_map_add(map, rule, &target));
	for (uint64_t address = first; address <= last; address++)
		expected[address] = !rule.count		    ? NOWHERE
				    : kind == PD_MOVE_RANGE ? target + address - first
							    : target;
}

static uint64_t target_in(const struct pd_address_map *map, const struct pd_map_span *span,
			  uint64_t address)
{
	if (span->rule == PD_NONE)
		return address;
	const struct pd_rule *rule = &map->rules.items[span->rule];
	return rule->count ? pd_rule_target(map, rule, 0, address) : NOWHERE;
}

PD_TEST(random_maps_agree_with_a_table_of_every_address)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		uint64_t state = seed, expected[SPACE];
		for (uint64_t address = 0; address < SPACE; address++)
			expected[address] = address;
		PD_SCOPED(pd_address_map) map = { .path = "map" };
		for (uint64_t first = seed % 2; first + 8 < SPACE;) {
			const uint64_t last = first + next_random(&state) % 8;
			add_rule(&map, expected, first, last,
				 next_random(&state) % 4 ? PD_MOVE_RANGE : PD_GATHER_RANGE,
				 next_random(&state) % 9999);
			first = last + 1 + next_random(&state) % 3;
		}
		for (uint64_t at = seed % 3; at < SPACE; at += 1 + next_random(&state) % 9)
			add_rule(&map, expected, at, at, PD_MOVE_ADDRESS,
				 next_random(&state) % 9999);
		assert_ok(pd_address_map_finish(&map));

		for (uint64_t address = 0; address < SPACE; address++) {
			const struct pd_map_span *near =
				&map.spans.items[next_random(&state) % map.spans.count];
			const struct pd_map_span *span = pd_address_map_find(&map, address, near);
			if (address < span->first || address > span->last ||
			    target_in(&map, span, address) != expected[address])
				ck_abort_msg("seed %d, address %d", (int)seed, (int)address);
		}
	}
}
END_TEST

PD_TEST(an_empty_map_leaves_every_address)
{
	PD_SCOPED(pd_address_map) map = { .path = "map" };
	assert_ok(pd_address_map_finish(&map));
	ck_assert_uint_eq(target_of(&map, 0), 0);
	ck_assert_uint_eq(target_of(&map, UINT64_MAX), UINT64_MAX);
}
END_TEST

PD_TEST(each_copy_of_a_range_keeps_the_offset)
{
	PD_SCOPED(pd_lines) lines = pd_lines_over("map", BYTES("30 deleted\n10-20 -> 100, 0x200"));
	PD_SCOPED(pd_address_map) map = { 0 };
	assert_ok(pd_address_map_read(&map, &lines));
	const struct pd_rule *rule =
		&map.rules.items[pd_address_map_find(&map, 0x1f, map.spans.items)->rule];
	ck_assert_uint_eq(rule->count, 2);
	ck_assert_uint_eq(pd_rule_target(&map, rule, 0, 0x1f), 0x10f);
	ck_assert_uint_eq(pd_rule_target(&map, rule, 1, 0x1f), 0x20f);
	ck_assert_uint_eq(target_in(&map, pd_address_map_find(&map, 0x30, map.spans.items), 0x30),
			  NOWHERE);
}
END_TEST

PD_TEST(a_rule_without_one_meaning_is_refused)
{
	static const char *const cases[][2] = {
		{ "10-10 1", "empty" },
		{ "10 1,1", "twice" },
		{ "10 1,deleted", "both deleted and copied" },
		{ "10 1\n10 2", "both cover 0x10" },
		{ "10-20 1\n1f-21 2", "both cover 0x1f" },
		{ "10-12 ffffffffffffffff", "past the highest address" },
		{ "10-12 7ffffffffffffffe", "past the highest address" },
	};
	for (size_t i = 0; i < PD_COUNT(cases); i++) {
		PD_SCOPED(pd_lines) lines = pd_lines_over("map", pd_bytes_of(cases[i][0]));
		PD_SCOPED(pd_address_map) map = { 0 };
		assert_fails(pd_address_map_read(&map, &lines), cases[i][1]);
	}
}
END_TEST
