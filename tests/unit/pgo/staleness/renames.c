#include "pgo/staleness/renames.h"

#include "object/names/guid.h"
#include "unit/pgo/profile/texts.h"

/* Bits 32 to 47 of a checksum count the function's edges. This is 2^32 + 7. */
#define BRANCHY 4294967303
#define RECORD(name, checksum) name ":9:1\n 1: 9\n !CFGChecksum: " #checksum "\n"

#define INSTANCE(digit) "_ZN1a1f17h000000000000000" #digit "E"

struct built {
	const char *name;
	uint64_t checksum;
};

static const struct {
	const char *profile;
	struct built build[3];
	const char *old, *new;
	enum pd_rename_verdict verdict;
} cases[] = {
	/* f shows where the file went, which also settles g, edited or optimised away. */
	{ RECORD("f.__uniq.1", 5) RECORD("g.__uniq.1", 6),
	  { { "g.__uniq.3", 7 }, { "f.__uniq.2", 5 }, { "g.__uniq.2", 8 } },
	  "g.__uniq.1",
	  "g.__uniq.2",
	  PD_RENAME_CERTAIN },
	{ RECORD("f.__uniq.1", 5) RECORD("g.__uniq.1", 6) RECORD("h.__uniq.1", 7),
	  { { "f.__uniq.2", 5 }, { "h.__uniq.2", 7 } },
	  "g.__uniq.1",
	  "g.__uniq.2",
	  PD_RENAME_CERTAIN },
	/* f may come from a header, which another file includes too. */
	{ RECORD("f.__uniq.1", 5) RECORD("g.__uniq.1", 6),
	  { { "f.__uniq.2", 5 } },
	  "f.__uniq.1",
	  "f.__uniq.2",
	  PD_RENAME_FILE_ABSENT },
	/* The file's functions went to two files. */
	{ RECORD("f.__uniq.1", 5) RECORD("g.__uniq.1", 6),
	  { { "f.__uniq.2", 5 }, { "g.__uniq.3", 6 } },
	  "g.__uniq.1",
	  "g.__uniq.3",
	  PD_RENAME_AMBIGUOUS },
	/* The old file is still there. */
	{ RECORD("f.__uniq.1", 5),
	  { { "f.__uniq.2", 5 }, { "g.__uniq.1", 6 } },
	  "f.__uniq.1",
	  "f.__uniq.2",
	  PD_RENAME_NOT_MOVED },
	{ RECORD("f.__uniq.1", 5),
	  { { "f.__uniq.2", 6 } },
	  "f.__uniq.1",
	  "f.__uniq.2",
	  PD_RENAME_UNCONFIRMED },
	{ RECORD("f", 5), { { "g", 5 } }, "f", "g", PD_RENAME_TRIVIAL },
	{ RECORD("f", 4294967303), { { "g", BRANCHY } }, "f", "g", PD_RENAME_NEEDS_CALLS },
	{ RECORD("get", 4294967303),
	  { { "x", BRANCHY }, { "get2", BRANCHY } },
	  "get",
	  "get2",
	  PD_RENAME_AMBIGUOUS },
	/* Of several with a common checksum, none has a name like the old one. */
	{ RECORD("gone", 5), { { "get", 5 }, { "set", 5 } }, "gone", "", PD_RENAME_UNCONFIRMED },
	/* A function that has a profile of its own is no candidate. */
	{ RECORD("f", 5) RECORD("g", 5), { { "g", 5 } }, "f", "", PD_RENAME_UNCONFIRMED },
	/* Nor is the instance that another has become, as its checksum shows. */
	{ RECORD(INSTANCE(1), 5) RECORD(INSTANCE(2), 6),
	  { { INSTANCE(3), 5 }, { INSTANCE(4), 7 } },
	  INSTANCE(2),
	  INSTANCE(4),
	  PD_RENAME_NEEDS_CALLS },
};

PD_TEST(a_rename_is_certain_or_says_why_not)
{
	for (size_t i = 0; i < PD_COUNT(cases); i++) {
		PD_SCOPED(pd_profile) profile = profile_of(cases[i].profile);
		PD_SCOPED(pd_renames) renames = { .profile = &profile };
		for (size_t j = 0; j < PD_COUNT(cases[i].build) && cases[i].build[j].name; j++) {
			const struct pd_bytes name = pd_bytes_of(cases[i].build[j].name);
			const struct pd_desc desc = { .guid = pd_guid(name),
						      .checksum = cases[i].build[j].checksum,
						      .name = name };
			assert_ok(pd_renames_add(&renames, desc, false));
		}
		assert_ok(pd_renames_match(&renames, NULL));
		const struct pd_bytes old = pd_bytes_of(cases[i].old);
		struct pd_rename found;
		assert_ok(pd_renames_find(&renames, (struct pd_profile_name){ pd_guid(old), old },
					  &found));
		ck_assert_msg(pd_bytes_is(found.name, cases[i].new), "the name of case %zu", i);
		ck_assert_msg(found.verdict == cases[i].verdict, "the verdict of case %zu", i);
	}
}
END_TEST
