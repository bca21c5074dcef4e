#include "probes/records/scan.h"

#include "object/elf/contents.h"

struct pd_error *pd_probes_create(struct pd_elf *elf, enum pd_dialect dialect,
				  struct pd_probes **ret)
{
	PD_AUTO(pd_probes) *probes = calloc(1, sizeof(*probes));
	if (!probes)
		return pd_no_memory();
	probes->elf = elf;
	probes->dialect = dialect;
	pd_elf_each(header, elf, PD_PROBE_SECTION) {
		struct pd_probe_section section = { .header = header };
		PD_TRY(pd_elf_contents(elf, header, &section.bytes));
		if (!pd_vec_push(&probes->sections, section))
			return pd_no_memory();
	}
	*ret = PD_TAKE(probes);
	return NULL;
}

/* Adds the remedy to a scan's error. If the section parses in BOLT's dialect, it says so. */
static struct pd_error *explain_damage(const struct pd_probes *probes,
				       const struct pd_section *section, uint32_t jobs,
				       const struct pd_error *error)
{
	if (pd_error_kind(error) != PD_ERROR_MALFORMED || probes->dialect != PD_DIALECT_LLVM)
		return pd_error_copy(error);
	PD_FREE_VEC struct pd_records records = { 0 };
	PD_AUTO(pd_error) *retry =
		pd_scan_records(section, PD_DIALECT_LOST_DISCRIMINATORS, jobs, &records);
	if (retry && pd_error_kind(retry) != PD_ERROR_MALFORMED)
		return PD_TAKE(retry);
	if (retry)
		return pd_error_create(PD_ERROR_MALFORMED, "%s; " PD_REBUILD,
				       pd_error_message(error));
	return pd_error_create(
		PD_ERROR_MALFORMED,
		"%s; the probes' discriminator values are missing, as BOLT 19 and 22 leave them: restore the probes with --probes-from=ORIGINAL, or salvage them with --repair",
		pd_error_message(error));
}

struct pd_error *pd_probes_scan(struct pd_probes *probes, uint32_t jobs)
{
	pd_vec_each(section, &probes->sections) {
		section->first_record = (uint32_t)probes->records.count;
		PD_AUTO(pd_error) *error =
			pd_scan_records(&section->bytes, probes->dialect, jobs, &probes->records);
		if (error)
			return explain_damage(probes, &section->bytes, jobs, error);
		section->end_record = (uint32_t)probes->records.count;
	}
	return NULL;
}
