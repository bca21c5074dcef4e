#include "base/store.h"
#include "pgo/profdata/extbinary.h"
#include "unit/pgo/profile/texts.h"

struct section {
	uint64_t type, flags;
	struct pd_bytes bytes;
};

static void put_u64(struct pd_sink *sink, uint64_t value)
{
	uint8_t bytes[8];
	pd_store_u64(bytes, value, false);
	pd_put_data(sink, bytes, sizeof(bytes));
}

static struct pd_error *read_sections(const struct section *sections, size_t count,
				      struct pd_profile *profile)
{
	PD_SCOPED(pd_sink) file = { 0 };
	pd_put_bytes(&file, BYTES("\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53\x67"));
	put_u64(&file, count);
	uint64_t offset = file.size + 32 * count;
	for (size_t i = 0; i < count; offset += sections[i++].bytes.size) {
		put_u64(&file, sections[i].type);
		put_u64(&file, sections[i].flags);
		put_u64(&file, offset);
		put_u64(&file, sections[i].bytes.size);
	}
	for (size_t i = 0; i < count; i++)
		pd_put_bytes(&file, sections[i].bytes);
	return pd_profile_read("p", pd_sink_bytes(&file), PD_PROFILE_WHOLE, profile);
}

#define GUID(low) low "\0\0\0\0\0\0\0"
/* A record: 1 at its head, its name's number, 3 in all, no lines and no inlinees. */
#define RECORD(name) "\1" name "\3\0\0"

PD_TEST(indexed_names_are_one_list_and_a_hashed_symbol_list_is_kept)
{
	const struct pd_bytes symbols = BYTES("\2" GUID("\5") GUID("\4"));
	const struct section sections[] = {
		{ PD_SEC_NAMES, PD_NAMES_ARE_MD5 | PD_NAMES_ARE_FIXED | PD_NAMES_ARE_INDEXED,
		  BYTES("\1\2\0" GUID("\7") GUID("\x09") GUID("\x08")) },
		{ PD_SEC_BODIES, 0, BYTES(RECORD("\2")) },
		{ PD_SEC_SYMBOLS, PD_SYMBOLS_ARE_MD5, symbols },
	};
	PD_SCOPED(pd_profile) profile = { 0 };
	assert_ok(read_sections(sections, PD_COUNT(sections), &profile));
	PD_SCOPED(pd_sink) file = { 0 };
	assert_ok(pd_profile_write_binary(&profile, "p", &file));
	PD_SCOPED(pd_profile) again = { 0 };
	assert_ok(pd_profile_read("p", pd_sink_bytes(&file), PD_PROFILE_WHOLE, &again));
	assert_profile(&again, "8:3:1\n");
	ck_assert(pd_bytes_equal(again.origin.hashed_symbols, symbols));
	ck_assert(!again.flags.has_unknown_parts);
}
END_TEST

/* The sections are laid out as llvm-profdata 13 writes them. */
PD_TEST(the_binary_format_of_llvm_13_is_named)
{
	const struct section with_probes[] = {
		{ PD_SEC_NAMES, 0, BYTES("\1main\0") },
		{ PD_SEC_BODIES, 0, BYTES(RECORD("\0")) },
		{ PD_SEC_METADATA, 0, BYTES("\0\x09") },
	};
	const struct section with_contexts[] = {
		{ PD_SEC_SUMMARY, PD_SUMMARY_HAS_CONTEXTS, BYTES("\0") },
		{ PD_SEC_NAMES, 0, BYTES("\1[main]\0") },
		{ PD_SEC_BODIES, 0, BYTES(RECORD("\0")) },
	};
	PD_SCOPED(pd_profile) profile = { 0 };
	assert_fails(read_sections(with_probes, 3, &profile), "LLVM 13");
	assert_fails(read_sections(with_contexts, 3, &profile), "LLVM 13");
}
END_TEST

PD_TEST(text_that_was_cut_is_refused_or_marked)
{
	const struct pd_bytes first = BYTES("a:9:1\n 1: 9\n !CFGChecksum: 51\n");
	const struct pd_bytes text = BYTES(
		"a:9:1\n 1: 9\n !CFGChecksum: 51\n"
		"b:20:10\n 1: 10 a:10\n 2: c:10\n  1: 10\n  !CFGChecksum: 32\n !CFGChecksum: 76\n");
	for (size_t size = 1; size < text.size; size++) {
		/* Nothing shows a cut between records, or between the first record's lines. */
		if (size <= first.size && text.data[size - 1] == '\n')
			continue;
		PD_SCOPED(pd_profile) profile = { 0 };
		PD_AUTO(pd_error) *error =
			pd_profile_read("p", pd_bytes_head(text, size), PD_PROFILE_WHOLE, &profile);
		ck_assert_msg(error || profile.origin.unterminated_checksum, "%zu bytes", size);
	}
}
END_TEST
