#include "verify/verify.h"

#include "binary/debug_info.h"
#include "binary/indexing.h"
#include "object/elf/producer.h"
#include "object/elf/segments.h"
#include "object/names/guid.h"

static void add_text(struct pd_findings *findings, enum pd_finding_kind kind, struct pd_bytes text)
{
	pd_findings_add(findings, kind, (struct pd_example){ .text = text });
}

/* Turns damage into a finding and passes other failures on. */
static struct pd_error *note_damage(struct pd_findings *findings, struct pd_error *error)
{
	if (!error || pd_error_kind(error) != PD_ERROR_MALFORMED)
		return error;
	add_text(findings, PD_FOUND_MALFORMED, pd_bytes_of(pd_error_message(error)));
	pd_error_destroy(error);
	return NULL;
}

static bool has_section(struct pd_binary *binary, const char *name)
{
	const struct pd_elf *holder = pd_binary_holder(binary, name);
	return holder == pd_binary_elf(binary) || (holder && pd_debug_file_counts(binary));
}

static struct pd_error *verify_descriptors(struct pd_binary *binary, struct pd_findings *findings)
{
	const struct pd_descriptors *names = NULL;
	PD_TRY(note_damage(findings, pd_binary_descriptors(binary, &names)));
	for (size_t i = 0; names && i < names->list.count; i++) {
		const struct pd_descriptor *descriptor = &names->list.items[i];
		const struct pd_example example = { .guid = descriptor->desc.guid };
		if (pd_guid(descriptor->desc.name) != descriptor->desc.guid)
			pd_findings_add(findings, PD_FOUND_WRONG_NAME, example);
		if (descriptor->has_several_checksums && !descriptor->is_repeat)
			pd_findings_add(findings, PD_FOUND_SEVERAL_CHECKSUMS, example);
	}
	return NULL;
}

static struct pd_error *verify_stats(struct pd_binary *binary, struct pd_findings *findings)
{
	const struct pd_stats *stats = NULL;
	PD_TRY(note_damage(findings, pd_binary_stats(binary, &stats)));
	for (size_t i = 0; stats && i < stats->pairs.count; i++) {
		if (!stats->pairs.items[i].is_number)
			add_text(findings, PD_FOUND_BAD_STAT, stats->pairs.items[i].key);
	}
	return NULL;
}

static struct pd_error *verify_probes(struct pd_binary *binary, struct pd_findings *findings)
{
	const struct pd_probes *probes = NULL;
	pd_binary_quiet_placement(binary);
	PD_TRY(note_damage(findings, pd_binary_probes(binary, &probes)));
	if (!probes)
		return NULL;
	findings->probes = probes->totals.probes;
	if (!probes->totals.probes) {
		add_text(findings, PD_FOUND_NO_PROBES, pd_bytes_of(PD_PROBE_SECTION));
		return NULL;
	}
	if (!has_section(binary, PD_DESC_SECTION))
		add_text(findings, PD_FOUND_NO_PROBES, pd_bytes_of(PD_DESC_SECTION));
	PD_SCOPED(pd_probed_code) probed = { 0 };
	PD_TRY(pd_verify_records(binary, probes, findings, &probed));
	PD_TRY(pd_verify_completeness(binary, probes, &probed, findings));
	PD_TRY(pd_verify_bolts_probes(binary, probes, findings));
	PD_FREE_VEC struct pd_record_numbers without_debug_info = { 0 };
	PD_TRY(pd_find_records_without_debug_info(binary, &without_debug_info));
	pd_vec_each(record, &without_debug_info)
		pd_findings_add(findings, PD_FOUND_NO_DEBUG_INFO,
				(struct pd_example){ .guid = probes->records.items[*record].guid });
	return pd_verify_code(binary, probes, findings);
}

static struct pd_error *verify_index(struct pd_binary *binary, struct pd_findings *findings)
{
	enum pd_index_failure failure;
	PD_TRY(pd_verify_index(binary, &failure));
	if (failure)
		add_text(findings,
			 failure == PD_INDEX_DAMAGED ? PD_FOUND_WRONG_INDEX : PD_FOUND_STALE_INDEX,
			 pd_bytes_of(PD_INDEX_SECTION));
	return NULL;
}

static bool has_key(const struct pd_stats *stats, const char *key)
{
	pd_vec_each(pair, &stats->pairs) {
		if (pd_bytes_is(pair->key, key))
			return true;
	}
	return false;
}

/*
 * A build with a line-based profile has stats and no probes. Clang counts call sites for any
 * profile, and functions only for one of probes. Any file can be given other keys, so those show
 * nothing.
 */
static bool is_built_by_lines(struct pd_binary *binary)
{
	if (has_section(binary, PD_DESC_SECTION) || !has_section(binary, PD_STATS_SECTION))
		return false;
	const struct pd_stats *stats;
	PD_AUTO(pd_error) *error = pd_binary_stats(binary, &stats);
	return error ||
	       (has_key(stats, "TotalProfiledCallsites") && !has_key(stats, "TotalProfiledFunc"));
}

/* A check that DWARF could not answer has found nothing, which must not count as a pass. */
static struct pd_error *verify_dwarf_was_whole(struct pd_binary *binary,
					       struct pd_findings *findings)
{
	const struct pd_dwarf *dwarf = pd_binary_opened_dwarf(binary);
	PD_AUTO(pd_error) *error = dwarf ? pd_dwarf_require_whole(dwarf) : NULL;
	if (!error || pd_error_is_no_memory(error))
		return PD_TAKE(error);
	add_text(findings, PD_FOUND_INCOMPLETE_DWARF,
		 pd_bytes_of(pd_dwarf_is_damaged(dwarf) ? "a damaged part" : "a .dwo file"));
	return NULL;
}

static struct pd_error *verify_sections(struct pd_binary *binary, struct pd_findings *findings)
{
	const struct pd_elf_section *misloaded = pd_elf_misloaded_section(pd_binary_elf(binary));
	if (misloaded)
		add_text(findings, PD_FOUND_MISLOADED, pd_bytes_of(misloaded->name));
	if (pd_elf_find(pd_binary_elf(binary), PD_INDEX_SECTION, NULL))
		PD_TRY(verify_index(binary, findings));
	if (has_section(binary, PD_DESC_SECTION))
		PD_TRY(verify_descriptors(binary, findings));
	if (has_section(binary, PD_STATS_SECTION))
		PD_TRY(verify_stats(binary, findings));
	if (has_section(binary, PD_PROBE_SECTION))
		return verify_probes(binary, findings);
	if (!is_built_by_lines(binary))
		add_text(findings, PD_FOUND_NO_PROBES, pd_bytes_of(PD_PROBE_SECTION));
	return NULL;
}

struct pd_error *pd_verify(struct pd_binary *binary, struct pd_findings *findings)
{
	const struct pd_producer producer = pd_producer_of(pd_binary_elf(binary));
	findings->is_after_bolt = producer.is_bolt;
	findings->has_rust = producer.has_rustc;
	PD_TRY(verify_sections(binary, findings));
	PD_TRY(verify_dwarf_was_whole(binary, findings));
	return findings->out_of_memory ? pd_no_memory() : NULL;
}
