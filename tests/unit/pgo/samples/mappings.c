#include "pgo/samples/mappings.h"
#include "unit/unit.h"

enum {
	OTHER,
	OURS
};

static void map(struct pd_mappings *mappings, uint32_t pid, uint64_t time, uint64_t start,
		uint64_t end, uint64_t offset, uint32_t file)
{
	const struct pd_mapped_range range = { start, end, start - offset, time, file, pid };
	ck_assert(pd_mappings_map(mappings, range));
}

static void begin(struct pd_mappings *mappings, enum pd_mapping_change_kind kind, uint32_t pid,
		  uint32_t parent, uint64_t time)
{
	const struct pd_mapping_change change = { time, .pid = pid, .parent = parent,
						  .kind = kind };
	ck_assert(pd_mappings_begin(mappings, &change));
}

static uint64_t offset_at(struct pd_mappings *mappings, uint32_t pid, uint64_t time,
			  uint64_t address)
{
	pd_mappings_enter(mappings, pid, time);
	const struct pd_mapped_range *range = pd_mapping_at(mappings, address).range;
	return range && range->file == OURS ? address - range->bias : 0;
}

PD_TEST(a_later_mapping_replaces_only_what_it_covers)
{
	PD_SCOPED(pd_mappings) mappings = { .is_text = true };
	map(&mappings, 7, 0, 0x1000, 0x4000, 0x500, OURS);
	map(&mappings, 7, 0, 0x2000, 0x3000, 0, OTHER);
	ck_assert_uint_eq(offset_at(&mappings, 7, 0, 0x1fff), 0x14ff);
	ck_assert_uint_eq(offset_at(&mappings, 7, 0, 0x2000), 0);
	ck_assert_uint_eq(offset_at(&mappings, 7, 0, 0x3000), 0x2500);
	/* Text has no forks, so a stranger may be a child. */
	ck_assert_uint_eq(offset_at(&mappings, 8, 0, 0x3000), 0x2500);
}
END_TEST

PD_TEST(a_child_has_what_its_parent_had_until_it_execs)
{
	PD_SCOPED(pd_mappings) mappings = { 0 };
	map(&mappings, 7, 10, 0x1000, 0x2000, 0x500, OURS);
	begin(&mappings, PD_MAPPING_FORK, 8, 7, 20);
	map(&mappings, 7, 30, 0x1000, 0x2000, 0, OTHER);
	begin(&mappings, PD_MAPPING_EXEC, 8, 0, 40);
	ck_assert_uint_eq(offset_at(&mappings, 8, 39, 0x1001), 0x501);
	ck_assert_uint_eq(offset_at(&mappings, 8, 40, 0x1001), 0);
	ck_assert_uint_eq(offset_at(&mappings, 8, 19, 0x1001), 0);
	ck_assert_uint_eq(offset_at(&mappings, 7, 29, 0x1001), 0x501);
	ck_assert_uint_eq(offset_at(&mappings, 7, 30, 0x1001), 0);
	ck_assert_uint_eq(offset_at(&mappings, 7, 9, 0x1001), 0);
	ck_assert_uint_eq(offset_at(&mappings, 9, 25, 0x1001), 0);
}
END_TEST

/* Against a plain table of every page of every process at every time. */
PD_TEST(random_histories_agree_with_a_table_of_pages)
{
	enum {
		STEPS = 200,
		PIDS = 4,
		PAGES = 24
	};
	static uint64_t offsets[STEPS][PIDS][PAGES];
	PD_SCOPED(pd_mappings) mappings = { 0 };
	for (uint64_t step = 1; step < STEPS; step++) {
		const uint64_t random = pd_hash_mix(step);
		const uint32_t pid = random % PIDS, kind = (random >> 8) % 12;
		const uint32_t parent = (pid + 1 + (random >> 12) % (PIDS - 1)) % PIDS;
		const uint64_t first = 1 + (random >> 16) % (PAGES - 1);
		const uint64_t end = first + 1 + (random >> 24) % (PAGES - first);
		memcpy(offsets[step], offsets[step - 1], sizeof(offsets[0]));
		uint64_t *pages = offsets[step][pid];
		if (kind == 0) {
			begin(&mappings, PD_MAPPING_EXEC, pid, 0, step);
			memset(pages, 0, sizeof(offsets[0][0]));
		} else if (kind == 1) {
			begin(&mappings, PD_MAPPING_FORK, pid, parent, step);
			memcpy(pages, offsets[step][parent], sizeof(offsets[0][0]));
		} else {
			map(&mappings, pid, step, first << 12, end << 12, step << 12,
			    kind % 2 ? OURS : OTHER);
			for (uint64_t page = first; page < end; page++)
				pages[page] = kind % 2 ? (step + page - first) << 12 : 0;
		}
	}
	size_t wrong = 0;
	for (size_t i = 0; i < (size_t)STEPS * PIDS * PAGES; i++) {
		const size_t step = i / PAGES % STEPS, pid = i / PAGES / STEPS, page = i % PAGES;
		wrong += offset_at(&mappings, pid, step, page << 12) != offsets[step][pid][page];
	}
	ck_assert_uint_eq(wrong, 0);
}
END_TEST
