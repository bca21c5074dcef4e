/*
 * Joins the functions of a build to the names of a profile, as clang would, and then has count.c
 * count the losses and recovered.c take off what clang recovered.
 */
#include "pgo/staleness/staleness.h"

#include "base/numbering.h"
#include "binary/guid_names.h"
#include "object/names/rust.h"
#include "pgo/generate/rustc.h"
#include "pgo/staleness/match.h"

const char *pd_profile_form_name(enum pd_profile_form form)
{
	return form == PD_FORM_FLAT ? "flat" : form == PD_FORM_NESTED ? "nested" : "context";
}

struct pd_error *pd_staleness_init(struct pd_staleness *ret, const struct pd_profile *profile)
{
	const uint64_t last_checksum = profile->origin.unterminated_checksum;
	*ret = (struct pd_staleness){
		/*
		 * A function of one block has a checksum whose low half is all ones. A number that
		 * lost digits would not end so, and so that checksum is whole.
		 */
		.may_be_cut_short = last_checksum && (uint32_t)last_checksum != UINT32_MAX,
		.profile = profile,
		.has_checksums = pd_profile_has_checksums(profile),
		.renames.profile = profile,
		.matches = pd_alloc_array(profile->names.count, sizeof(*ret->matches)),
	};
	if (!ret->matches)
		return pd_no_memory();
	pd_vec_each(frame, &profile->frames) {
		ret->matches[frame->name].is_profiled |= frame->is_listed;
		if (frame->has_checksum)
			ret->matches[frame->name].profile_checksum = frame->checksum;
		/* Only profiles that were made from contexts have attributes. */
		if (frame->attributes)
			ret->form = PD_FORM_NESTED;
	}
	if (profile->has_contexts)
		ret->form = PD_FORM_CONTEXT;
	return NULL;
}

void pd_staleness_deinit(struct pd_staleness *staleness)
{
	pd_vec_free(&staleness->lost_functions);
	pd_vec_free(&staleness->shares);
	pd_vec_free(&staleness->file_ends);
	pd_vec_free(&staleness->recoveries);
	free(staleness->matches);
	pd_u64map_deinit(&staleness->checksum_ids);
	pd_u64map_deinit(&staleness->copies_by_checksum);
	pd_versions_deinit(&staleness->versions);
	pd_renames_deinit(&staleness->renames);
	pd_arena_deinit(&staleness->text);
	*staleness = (struct pd_staleness){ 0 };
}

/* The match of a function that has samples, with its name filled in from the build; or NULL. */
static struct pd_error *find_match(struct pd_staleness *staleness, uint64_t guid,
				   struct pd_desc function, struct pd_name_match **ret)
{
	const uint32_t name = pd_profile_find_name(staleness->profile, guid);
	*ret = name != PD_NONE && staleness->matches[name].is_profiled ? &staleness->matches[name]
								       : NULL;
	if (!*ret || (*ret)->build_guid)
		return NULL;
	(*ret)->build_guid = function.guid;
	(*ret)->file = (uint32_t)staleness->file_ends.count;
	if (staleness->profile->names.items[name].text.size)
		return NULL;
	(*ret)->name = pd_arena_copy(&staleness->text, function.name);
	return (*ret)->name.data ? NULL : pd_no_memory();
}

static void mark_misnamed(struct pd_staleness *staleness, struct pd_name_match *match)
{
	staleness->misnamed += !match->is_misnamed;
	match->is_misnamed = true;
}

static struct pd_error *add_function(struct pd_staleness *staleness, struct pd_desc function,
				     bool copy)
{
	const struct pd_profile *profile = staleness->profile;
	const struct pd_desc sought = pd_as_clang_seeks(profile, function);
	staleness->may_be_cut_short &= function.checksum != profile->origin.unterminated_checksum;
	PD_TRY(pd_renames_add(&staleness->renames, sought, copy));
	struct pd_name_match *match;
	if (sought.guid != function.guid) {
		PD_TRY(find_match(staleness, function.guid, function, &match));
		if (match)
			mark_misnamed(staleness, match);
	}
	PD_TRY(find_match(staleness, sought.guid, function, &match));
	if (!match)
		return NULL;
	const uint32_t name = (uint32_t)(match - staleness->matches);
	/* Clang's reader of text takes a GUID's digits for a name, which no function has. */
	if (profile->origin.format == PD_PROFILE_TEXT && !profile->names.items[name].text.size) {
		mark_misnamed(staleness, match);
		return NULL;
	}
	match->is_cut = pd_is_cut_by_rustc(function.name);
	if (!match->copies++)
		match->checksum = function.checksum;
	const uint32_t id = pd_u64map_number(&staleness->checksum_ids, function.checksum);
	uint32_t *copies = pd_u64map_at(&staleness->copies_by_checksum, pd_pair(name, id));
	if (id == PD_NONE || !copies)
		return pd_no_memory();
	*copies = *copies == PD_NONE ? 1 : *copies + 1;
	return NULL;
}

/* A line-based profile has no checksums, so it is checked against names from any source. */
static struct pd_error *add_names(struct pd_staleness *staleness, struct pd_binary *binary,
				  bool copy)
{
	PD_SCOPED(pd_guid_names) guid_names = { 0 };
	PD_TRY(pd_guid_names_load(binary, &guid_names));
	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(binary, &symbols));
	if (symbols->is_stripped && !guid_names.has_inlinees)
		return pd_error_create(
			PD_ERROR_ABSENT,
			"%s: is stripped, so it does not name its functions; check the file from before stripping, or give --debug-file",
			pd_binary_elf(binary)->path);
	staleness->checks_inlinees |= guid_names.has_inlinees;
	pd_vec_each(entry, &guid_names.list) {
		PD_TRY(add_function(staleness,
				    (struct pd_desc){ .guid = entry->guid, .name = entry->name },
				    copy));
	}
	return NULL;
}

static enum pd_profile_fit fit_of(const struct pd_staleness *staleness, struct pd_desc function)
{
	const uint32_t name = pd_profile_find_name(staleness->profile, function.guid);
	if (name == PD_NONE || !staleness->matches[name].is_profiled)
		return PD_NOT_PROFILED;
	return staleness->matches[name].profile_checksum == function.checksum ? PD_FRESH : PD_STALE;
}

static struct pd_error *add_version(struct pd_staleness *staleness, const char *path,
				    const struct pd_descriptors *names)
{
	PD_TRY(pd_versions_add_file(&staleness->versions, path));
	pd_vec_each(descriptor, &names->list) {
		const struct pd_desc sought =
			pd_as_clang_seeks(staleness->profile, descriptor->desc);
		const uint32_t position = pd_renames_position(&staleness->renames, sought.guid);
		if (position != PD_NONE)
			PD_TRY(pd_versions_add_function(&staleness->versions, sought, position,
							fit_of(staleness, sought)));
	}
	return NULL;
}

struct pd_error *pd_staleness_require_one_version(const struct pd_staleness *staleness)
{
	return pd_versions_require_one(&staleness->versions, &staleness->renames);
}

static struct pd_error *add_descriptors(struct pd_staleness *staleness, struct pd_binary *binary,
					bool copy)
{
	const struct pd_descriptors *names;
	PD_TRY(pd_binary_descriptors(binary, &names));
	bool has_late_probes;
	PD_TRY(pd_has_late_probes(binary, &has_late_probes));
	if (has_late_probes)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: rustc added its probes too late to use a profile by probes; make the profile with --by-lines, or compile with " PD_RUSTC_PROBE_FLAGS,
			pd_binary_elf(binary)->path);
	staleness->checks_inlinees = true;
	pd_vec_each(descriptor, &names->list) {
		PD_TRY(add_function(staleness, descriptor->desc, copy));
	}
	const struct pd_elf *elf = pd_binary_elf(binary);
	return staleness->has_several_files && !elf->is_object
		       ? add_version(staleness, elf->path, names)
		       : NULL;
}

struct pd_error *pd_staleness_add(struct pd_staleness *staleness, struct pd_binary *binary,
				  bool copy)
{
	if (!pd_vec_reserve(&staleness->file_ends, 1) ||
	    !pd_vec_push(&staleness->shares, (struct pd_check_counts){ 0 }))
		return pd_no_memory();
	struct pd_error *error = staleness->has_checksums ? add_descriptors(staleness, binary, copy)
							  : add_names(staleness, binary, copy);
	pd_vec_last(&staleness->shares)->has_functions = !error;
	staleness->file_ends.items[staleness->file_ends.count++] =
		pd_renames_count(&staleness->renames);
	return error;
}

static bool is_absent(const struct pd_name_match *match)
{
	return match->is_profiled && !match->copies && !match->is_misnamed;
}

bool pd_staleness_has_missing(const struct pd_staleness *staleness)
{
	for (size_t i = 0; i < staleness->profile->names.count; i++) {
		if (is_absent(&staleness->matches[i]))
			return true;
	}
	return false;
}

static struct pd_error *find_file_with_most_samples(const struct pd_staleness *staleness,
						    uint32_t *ret)
{
	PD_FREE pd_u128 *samples = pd_alloc_array(staleness->shares.count, sizeof(*samples));
	if (!samples)
		return pd_no_memory();
	*ret = 0;
	pd_vec_each(frame, &staleness->profile->frames) {
		const struct pd_name_match *match = &staleness->matches[frame->name];
		if (!pd_is_record(frame) || is_absent(match))
			continue;
		samples[match->file] += frame->total;
		*ret = samples[match->file] > samples[*ret] ? match->file : *ret;
	}
	return NULL;
}

/* Finds the new name of each missing function, and the file in whose share it counts. */
static struct pd_error *follow_missing(struct pd_staleness *staleness,
				       const struct pd_binary_list *files)
{
	uint32_t largest_file = 0;
	PD_TRY(find_file_with_most_samples(staleness, &largest_file));
	PD_TRY(pd_renames_match(&staleness->renames, files));
	for (size_t i = 0; i < staleness->profile->names.count; i++) {
		struct pd_name_match *match = &staleness->matches[i];
		if (!is_absent(match))
			continue;
		struct pd_rename rename;
		PD_TRY(pd_renames_find(&staleness->renames, staleness->profile->names.items[i],
				       &rename));
		match->file = largest_file;
		if (!rename.evidence)
			continue;
		match->rename = pd_arena_alloc(&staleness->text, sizeof(rename));
		if (!match->rename)
			return pd_no_memory();
		*match->rename = rename;
		match->build_guid = pd_guid(rename.name);
		const uint32_t position =
			pd_renames_position(&staleness->renames, match->build_guid);
		if (rename.is_likely && position != PD_NONE)
			match->file = (uint32_t)pd_vec_count_up_to(&staleness->file_ends, position);
	}
	return NULL;
}

static bool has_inlinees(const struct pd_profile *profile)
{
	pd_vec_each(frame, &profile->frames) {
		if (frame->link == PD_PROFILE_INLINED)
			return true;
	}
	return false;
}

static const char *why_unknown(const struct pd_staleness *staleness, enum pd_loss_id id)
{
	if (staleness->ratios[id].denominator)
		return NULL;
	if (id <= PD_LOSS_STALE_SAMPLES && staleness->cut_names)
		return "rustc finds none of the profile's functions by their legacy names";
	if (id <= PD_LOSS_STALE_SAMPLES && staleness->misnamed)
		return "clang matches none of the names in a profile of this format";
	if (id == PD_LOSS_STALE_INLINEES)
		return "the profile has no inlined function that the build has";
	if (id <= PD_LOSS_STALE_SAMPLES && !staleness->ratios[PD_LOSS_STALE_FUNCTIONS].denominator)
		return "none of the profile's functions is in the build; is it of another program?";
	return "the profile has no samples to count";
}

static void sum_shares(struct pd_staleness *staleness)
{
	const bool lacks_inlinees = !staleness->checks_inlinees && has_inlinees(staleness->profile);
	pd_vec_each(share, &staleness->shares) {
		staleness->renamed.part += share->renamed.part;
		staleness->renamed.whole += share->renamed.whole;
	}
	for (enum pd_loss_id id = 0; id < PD_LOSS_COUNT; id++) {
		struct pd_ratio *ratio = &staleness->ratios[id];
		ratio->name = pd_loss_name(id);
		if (!staleness->has_checksums && !pd_loss_is_known_by_lines(id)) {
			ratio->unknown = "a line-based profile has no checksums to compare";
			continue;
		}
		pd_vec_each(share, &staleness->shares) {
			ratio->numerator += share->of[id].part;
			ratio->denominator += share->of[id].whole;
		}
		ratio->has_numerator = !lacks_inlinees;
		ratio->has_denominator = true;
		ratio->unknown =
			lacks_inlinees
				? "the build has no DWARF to name its inlined functions; check the file from before stripping, or give --debug-file"
				: why_unknown(staleness, id);
	}
}

static int worst_first(const void *left, const void *right)
{
	const struct pd_lost_function *a = left, *b = right;
	if (a->lost != b->lost)
		return PD_COMPARE(b->lost, a->lost);
	return a->own != b->own ? PD_COMPARE(b->own, a->own)
				: PD_COMPARE(a->name.guid, b->name.guid);
}

struct pd_error *pd_staleness_finish(struct pd_staleness *staleness,
				     const struct pd_binary_list *files)
{
	if (pd_staleness_has_missing(staleness))
		PD_TRY(follow_missing(staleness, files));
	PD_TRY(pd_count_losses(staleness));
	PD_TRY(pd_discount_recovered(staleness));
	sum_shares(staleness);
	pd_vec_sort(&staleness->lost_functions, worst_first);
	return NULL;
}
