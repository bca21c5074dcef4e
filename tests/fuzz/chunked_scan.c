/* The threaded scan, in small chunks, must give the records or the error of one thread. */
#include "fuzz/fuzz.h"
#include "probes/format/probe_scan.h"

static bool same_error(const struct pd_error *a, const struct pd_error *b)
{
	return a && b ? !strcmp(pd_error_message(a), pd_error_message(b)) : a == b;
}

/* The input is a byte of variants, a byte that sets the chunk size, and the section. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2)
		return 0;
	struct pd_section section = section_of(data + 2, size - 2);
	section.big_endian = data[0] & 1;
	section.is_32 = data[0] & 2;
	const enum pd_dialect dialect =
		data[0] & 4 ? PD_DIALECT_LOST_DISCRIMINATORS : PD_DIALECT_LLVM;
	const uint32_t jobs = 2 + (data[0] >> 3 & 3);
	const size_t chunk_size = ((size_t)data[1] + 1) << (data[0] >> 6);

	PD_FREE_VEC struct pd_records expected = { 0 };
	PD_FREE_VEC struct pd_records found = { 0 };
	PD_AUTO(pd_error) *expected_error = pd_scan_records(&section, dialect, 1, &expected);
	PD_AUTO(pd_error) *error =
		pd_scan_records_in_chunks(&section, dialect, jobs, chunk_size, &found);
	if (!same_error(error, expected_error) || found.count != expected.count ||
	    (found.count &&
	     memcmp(found.items, expected.items, found.count * sizeof(*found.items)) != 0))
		abort();
	return 0;
}
