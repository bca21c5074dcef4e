#include "edit/edit.h"

#include <inttypes.h>

#include "binary/indexing.h"
#include "edit/losses.h"
#include "object/elf/contents.h"
#include "stats/lto.h"

struct pd_binary_options pd_editing_options(const struct pd_binary_options *options)
{
	struct pd_binary_options editing = *options;
	editing.quiet_placement = editing.own_sections_only = true;
	return editing;
}

static struct pd_error *reopen(const struct pd_elf *elf, const struct pd_binary_options *options,
			       struct pd_binary **ret)
{
	struct pd_elf *copy;
	PD_TRY(pd_elf_open(elf->path, elf->image, elf->is_mapped, &copy));
	return pd_binary_create(copy, options, ret);
}

/*
 * BOLT can write probes that claim to have a discriminator, and leave it out. So if the section
 * does not decode, --repair tries again to read it that way.
 */
static struct pd_error *open_for_repair(const struct pd_elf *elf, struct pd_binary_options options,
					struct pd_binary **ret)
{
	const struct pd_probes *probes;
	PD_TRY(reopen(elf, &options, ret));
	PD_AUTO(pd_error) *strict = pd_binary_probes(*ret, &probes);
	if (pd_error_is_no_memory(strict))
		return PD_TAKE(strict);
	if (!strict || pd_error_kind(strict) != PD_ERROR_MALFORMED)
		return NULL;
	pd_binary_destroy(PD_TAKE(*ret));
	options.dialect = PD_DIALECT_LOST_DISCRIMINATORS;
	PD_TRY(reopen(elf, &options, ret));
	PD_AUTO(pd_error) *lenient = pd_binary_probes(*ret, &probes);
	if (lenient && pd_error_kind(lenient) != PD_ERROR_MALFORMED)
		return PD_TAKE(lenient);
	/* BOLT writes no relative address, so a file that has one only decodes by accident. */
	if (!lenient && !probes->totals.relative)
		return NULL;
	return pd_error_create(
		PD_ERROR_MALFORMED,
		"%s; this is no damage that --repair knows, so take the probes from the original binary with --probes-from",
		pd_error_message(strict));
}

/* Whether the user asked for absolute addresses even if no probe moves. */
static bool pins_probes(const struct pd_edits *edits)
{
	return edits->pin || edits->repair || edits->original;
}

static bool has_rule_for_code(const struct pd_address_map *map, const struct pd_elf *elf)
{
	pd_vec_each(rule, &map->rules) {
		if (pd_elf_is_code(pd_elf_section_at(elf, rule->first)))
			return true;
	}
	return false;
}

/*
 * A map may well have rules for code without probes. But if it reaches no code at all, the step
 * that wrote it has failed or it is for another file, and the probes would stay behind their code.
 */
static struct pd_error *check_map(const struct pd_edit_plan *plan,
				  const struct pd_reporter *reporter)
{
	const struct pd_relocated *result = &plan->relocated;
	const struct pd_address_map *map = plan->edits->map;
	const char *path = pd_binary_elf(plan->binary)->path;
	if (map && result->idle_rules == map->rules.count && !plan->edits->force &&
	    (result->counts.kept || result->counts.deleted) &&
	    !has_rule_for_code(map, pd_binary_elf(plan->binary)))
		return pd_error_create(
			PD_ERROR_REFUSED, "%s: %s %s; if it is meant so, add --force", path,
			map->path,
			map->rules.count
				? "has no rule for its code, so it may be for another file or load address"
				: "has no rules, so the step that writes it may have failed");
	if (result->counts.outside_code)
		pd_warn(reporter,
			"%s: %" PRIu64
			" new address%s outside any executable section, the first being 0x%" PRIx64
			"; check that the map is for this file",
			path, result->counts.outside_code,
			result->counts.outside_code == 1 ? " is" : "es are",
			result->first_outside_code);
	return NULL;
}

static struct pd_error *require_linked(const struct pd_elf *elf)
{
	if (!elf->is_object)
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: an object file has no addresses until it is linked, so its probes cannot be relocated or pinned; edit the linked program",
		elf->path);
}

/* Gives the new file the original's sections called `name`, joined into one. */
static struct pd_error *copy_section(struct pd_edit_plan *plan, const char *name)
{
	struct pd_elf *original = pd_binary_elf(plan->edits->original);
	PD_SCOPED(pd_sink) joined = { 0 };
	pd_elf_each(header, original, name) {
		struct pd_section section;
		PD_TRY(pd_elf_contents(original, header, &section));
		pd_put_data(&joined, section.data, section.size);
	}
	if (joined.error)
		return pd_no_memory();
	const struct pd_bytes bytes = pd_sink_bytes(&joined);
	if (bytes.size && plan->result)
		PD_TRY(pd_elf_overlay(plan->result, name, &bytes, 1));
	return bytes.size ? pd_rewrite_set_copy(&plan->rewrite, name, bytes) : NULL;
}

static struct pd_error *edit_probes(struct pd_edit_plan *plan)
{
	const struct pd_edits *edits = plan->edits;
	const struct pd_binary_options *options = pd_binary_options(plan->binary);
	const struct pd_elf *elf = pd_binary_elf(plan->binary);
	plan->source = edits->original ? edits->original : plan->binary;
	plan->relocation = (struct pd_relocation){
		.blocks = edits->map,
		.calls = edits->map,
		.destination = elf,
		.unmapped = edits->unmapped,
		.drop_deleted = edits->drop_deleted,
	};
	PD_TRY(require_linked(elf));
	PD_TRY(require_linked(pd_binary_elf(plan->source)));
	PD_TRY(pd_binary_probes(plan->source, &plan->relocation.probes));
	if (edits->original) {
		PD_TRY(pd_transfer_plan(edits->original, plan->binary, &plan->transfer));
		const bool is_bolt = plan->transfer.is_bolt;
		plan->relocation.blocks = is_bolt ? &plan->transfer.blocks : NULL;
		plan->relocation.calls = is_bolt ? &plan->transfer.calls : NULL;
		plan->relocation.moves_functions = is_bolt;
		PD_TRY(copy_section(plan, PD_DESC_SECTION));
	}
	PD_TRY(pd_check_losses(plan->source, &plan->transfer, edits->repair, options->reporter));
	PD_TRY(pd_relocate(&plan->relocation, options->jobs, options->reporter, &plan->relocated));
	PD_TRY(check_map(plan, options->reporter));

	const struct pd_relocation_counts *counts = &plan->relocated.counts;
	/*
	 * BOLT's addresses are absolute already. They are left in BOLT's form, by which --verify
	 * knows to look for BOLT's faults.
	 */
	const bool must_pin = pins_probes(edits) &&
			      (edits->original || counts->unplaced || counts->lost_discriminators ||
			       !pd_probes_are_bolts(plan->relocation.probes));
	if (!must_pin && !counts->moved && !counts->copied && !counts->deleted && !counts->dropped)
		return NULL;
	if (elf->is_32)
		pd_warn(options->reporter,
			"%s: in a 32-bit file an absolute address has 4 bytes, and LLVM's decoder reads 8; keep the input for llvm-profgen",
			elf->path);
	plan->changes_probes = true;
	const struct pd_parts parts = { plan->relocated.parts.items, plan->relocated.parts.count };
	if (plan->result)
		PD_TRY(pd_elf_overlay(plan->result, PD_PROBE_SECTION, parts.items, parts.count));
	return pd_rewrite_set(&plan->rewrite, PD_PROBE_SECTION, parts);
}

static struct pd_error *remove_probes(struct pd_edit_plan *plan)
{
	static const char *const names[] = { PD_PROBE_SECTION, PD_DESC_SECTION };
	const struct pd_elf *elf = pd_binary_elf(plan->binary);
	for (size_t i = 0; i < PD_COUNT(names); i++) {
		pd_elf_each(section, elf, names[i]) {
			plan->removed_sections++;
			plan->removed_bytes += pd_elf_stored(elf, section).size;
		}
		PD_TRY(pd_rewrite_remove(&plan->rewrite, names[i]));
	}
	return NULL;
}

/* Loads the stats as they are stored, with what an LTO link counted again. They may be empty. */
static struct pd_error *load_stats(struct pd_binary *source, struct pd_stats **ret)
{
	struct pd_elf *holder = pd_binary_holder(source, PD_STATS_SECTION);
	PD_FREE_VEC PD_VEC(struct pd_section) sections = { 0 };
	if (holder) {
		pd_elf_each(header, holder, PD_STATS_SECTION) {
			struct pd_section section;
			PD_TRY(pd_elf_contents(holder, header, &section));
			if (!pd_vec_push(&sections, section))
				return pd_no_memory();
		}
	}
	return pd_stats_load(sections.items, sections.count, ret);
}

/*
 * Edits of clang's keys work on the sums that --stats shows, which leave out what an LTO link
 * counted again. Other edits have no reason to drop those pairs.
 */
static struct pd_error *apply_stat_edits(struct pd_edit_plan *plan, struct pd_stats *stats)
{
	const struct pd_stat_edits *edits = plan->edits->stats;
	if (pd_stat_edits_touch_clangs(edits))
		pd_drop_lto_repeats(stats);
	PD_TRY(pd_edit_stats(edits, stats, pd_binary_elf(plan->binary)->path, &plan->stats));
	if (!plan->stats.differs)
		return NULL;
	return pd_rewrite_set_copy(&plan->rewrite, PD_STATS_SECTION,
				   pd_sink_bytes(&plan->stats.section));
}

static bool has_clangs_keys(const struct pd_stats *stats)
{
	pd_vec_each(pair, &stats->pairs) {
		if (pair->clang_key)
			return true;
	}
	return false;
}

/*
 * A stripped file may have been given labels or keys since. If clang's stats are gone from it, this
 * sets `ret` to those of the original, joined with the file's own.
 */
static struct pd_error *join_with_original(struct pd_edit_plan *plan, struct pd_sink *ret)
{
	PD_AUTO(pd_stats) *own = NULL;
	PD_TRY(load_stats(plan->binary, &own));
	if (has_clangs_keys(own))
		return NULL;
	PD_AUTO(pd_stats) *original = NULL;
	PD_TRY(load_stats(plan->edits->original, &original));
	return has_clangs_keys(original) ? pd_join_stats(original, own, ret) : NULL;
}

static struct pd_error *restore_joined(struct pd_edit_plan *plan, struct pd_bytes joined)
{
	plan->restores_stats = true;
	if (plan->edits->stats) {
		const struct pd_section section = { pd_binary_elf(plan->binary)->path,
						    PD_STATS_SECTION, joined.data,
						    .size = joined.size };
		PD_AUTO(pd_stats) *stats = NULL;
		PD_TRY(pd_stats_load(&section, 1, &stats));
		PD_TRY(apply_stat_edits(plan, stats));
	}
	return plan->stats.differs ? NULL
				   : pd_rewrite_set_copy(&plan->rewrite, PD_STATS_SECTION, joined);
}

static struct pd_error *edit_stats(struct pd_edit_plan *plan)
{
	const struct pd_edits *edits = plan->edits;
	const bool has_own = pd_binary_holder(plan->binary, PD_STATS_SECTION);
	const bool original_has_some =
		edits->original && pd_binary_holder(edits->original, PD_STATS_SECTION);
	PD_SCOPED(pd_sink) joined = { 0 };
	if (has_own && original_has_some)
		PD_TRY(join_with_original(plan, &joined));
	if (joined.size)
		return restore_joined(plan, pd_sink_bytes(&joined));

	plan->restores_stats = original_has_some && !has_own;
	struct pd_binary *source = plan->restores_stats ? edits->original : plan->binary;
	PD_AUTO(pd_binary) *with_debug_file = NULL;
	if (edits->stats && !pd_binary_holder(source, PD_STATS_SECTION)) {
		/* A new section would hide the stats that strip moved to the debug file. */
		struct pd_binary_options options = *pd_binary_options(source);
		options.own_sections_only = false;
		PD_TRY(reopen(pd_binary_elf(source), &options, &with_debug_file));
		source = with_debug_file;
	}
	if (edits->stats) {
		PD_AUTO(pd_stats) *stats = NULL;
		PD_TRY(load_stats(source, &stats));
		PD_TRY(apply_stat_edits(plan, stats));
	}
	return plan->restores_stats && !plan->stats.differs ? copy_section(plan, PD_STATS_SECTION)
							    : NULL;
}

static struct pd_error *edit_index(struct pd_edit_plan *plan)
{
	if (plan->removes_index)
		return pd_rewrite_remove(&plan->rewrite, PD_INDEX_SECTION);
	if (!plan->result || !(plan->edits->add_index || plan->changes_probes))
		return NULL;
	PD_TRY(pd_make_index(PD_TAKE(plan->result), pd_binary_options(plan->binary), &plan->index));
	return pd_rewrite_set_copy(&plan->rewrite, PD_INDEX_SECTION, pd_sink_bytes(&plan->index));
}

struct pd_error *pd_plan_edits(const struct pd_elf *elf, const struct pd_binary_options *options,
			       const struct pd_edits *edits, struct pd_edit_plan *ret)
{
	*ret = (struct pd_edit_plan){ .edits = edits };
	const struct pd_binary_options editing = pd_editing_options(options);
	if (edits->repair && !edits->original && !elf->is_object)
		PD_TRY(open_for_repair(elf, editing, &ret->binary));
	else
		PD_TRY(reopen(elf, &editing, &ret->binary));
	PD_TRY(pd_rewrite_init(pd_binary_elf(ret->binary), &ret->rewrite));

	const bool has_index = pd_elf_find(elf, PD_INDEX_SECTION, NULL);
	ret->removes_index = has_index && (edits->remove_index || edits->remove_probes);
	if ((has_index || edits->add_index) && !ret->removes_index)
		PD_TRY(pd_elf_open(elf->path, elf->image, elf->is_mapped, &ret->result));
	if (edits->remove_probes)
		PD_TRY(remove_probes(ret));
	else if (edits->map || pins_probes(edits) || edits->drop_deleted)
		PD_TRY(edit_probes(ret));
	PD_TRY(edit_stats(ret));
	PD_TRY(edit_index(ret));
	return pd_rewrite_lay_out(&ret->rewrite, edits->force, options->reporter);
}

void pd_edit_plan_deinit(struct pd_edit_plan *plan)
{
	pd_rewrite_deinit(&plan->rewrite);
	pd_edited_stats_deinit(&plan->stats);
	pd_transfer_deinit(&plan->transfer);
	pd_relocated_deinit(&plan->relocated);
	pd_sink_deinit(&plan->index);
	pd_elf_destroy(plan->result);
	pd_binary_destroy(plan->binary);
}
