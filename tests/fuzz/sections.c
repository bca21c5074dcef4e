/* The same bytes as each of the three sections, in each class and byte order. */
#include "fuzz/fuzz.h"
#include "object/names/demangle.h"

static void scan(const struct pd_section *section, enum pd_dialect dialect)
{
	PD_FREE_VEC struct pd_records records = { 0 };
	if (!succeeds(pd_scan_records(section, dialect, 1, &records)))
		return;
	uint64_t size = 0;
	pd_vec_each(record, &records)
		size += record->size;
	if (size != section->size)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pd_section section = section_of(data, size);
	for (int variant = 0; variant < 4; variant++) {
		section.big_endian = variant & 1;
		section.is_32 = variant & 2;
		scan(&section, PD_DIALECT_LLVM);
	}
	scan(&section, PD_DIALECT_LOST_DISCRIMINATORS);

	PD_AUTO(pd_descriptors) *names = NULL;
	PD_SCOPED(pd_sink) text = { 0 };
	if (succeeds(pd_descriptors_load(&section, 1, &names))) {
		pd_vec_each(descriptor, &names->list) {
			pd_demangle(descriptor->desc.name, &text);
			pd_put_escaped(&text, descriptor->desc.name, PD_ESCAPE_JSON);
		}
	}
	PD_AUTO(pd_stats) *stats = NULL;
	PD_SCOPED(pd_stat_sums) sums = { 0 };
	if (succeeds(pd_stats_load(&section, 1, &stats)))
		succeeds(pd_stat_sums_add(&sums, stats, 0, stats->modules.count));
	return 0;
}
