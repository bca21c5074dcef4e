#include "probes/format/probe_scan.h"
#include "unit/unit.h"

/* GUID 1 has a block at +4 and a call at +2; GUID 2, inlined at 7, has a block at +12. */
#define RECORD                   \
	"\1\0\0\0\0\0\0\0\2\1"   \
	"\1\x80\4"               \
	"\2\x82\x7e"             \
	"\7\2\0\0\0\0\0\0\0\1\0" \
	"\1\x80\x0a"

PD_TEST(a_record_is_measured)
{
	const struct pd_section section = section_of(BYTES(RECORD RECORD));
	PD_FREE_VEC struct pd_records records = { 0 };
	assert_ok(pd_scan_records(&section, PD_DIALECT_LLVM, 1, &records));
	ck_assert_uint_eq(records.count, 2);
	const struct pd_record *record = &records.items[1];
	ck_assert(record->offset == 30 && record->guid == 1 && record->depth == 1);
	ck_assert(record->low == 2 && record->high == 12);
	ck_assert(record->probes == 3 && record->direct_calls == 1 && record->nodes == 2);
}
END_TEST

PD_TEST(every_truncation_fails)
{
	for (size_t size = 1; size < BYTES(RECORD).size; size++) {
		const struct pd_section section = section_of(pd_bytes_head(BYTES(RECORD), size));
		PD_FREE_VEC struct pd_records records = { 0 };
		assert_fails(pd_scan_records(&section, PD_DIALECT_LLVM, 1, &records), ".s+0x");
	}
}
END_TEST

/* A chunk that starts at the inlined record finds a decoy: it parses as a top-level one. */
PD_TEST(chunks_of_any_size_find_the_true_records)
{
	const struct pd_section section = section_of(BYTES(RECORD RECORD RECORD RECORD));
	for (size_t chunk_size = 1; chunk_size <= section.size; chunk_size++) {
		PD_FREE_VEC struct pd_records records = { 0 };
		assert_ok(pd_scan_records_in_chunks(&section, PD_DIALECT_LLVM, 3, chunk_size,
						    &records));
		ck_assert_uint_eq(records.count, 4);
		for (size_t i = 0; i < records.count; i++)
			ck_assert(records.items[i].offset == 30 * i && records.items[i].high == 12);
	}
}
END_TEST
