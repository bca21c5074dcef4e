/*
 * The renames that the user asks for are made first. Those that renames.h finds certain follow in
 * rounds, because one can confirm another: once a function has its new name, it is an unchanged
 * caller, and its calls show what its callees were renamed to.
 */
#include "pgo/staleness/repair.h"

#include "base/bounds.h"
#include "binary/guid_names.h"
#include "object/names/rust.h"
#include "pgo/generate/rustc.h"
#include "pgo/profile/rewrite.h"

void pd_repair_deinit(struct pd_repair *repair)
{
	pd_vec_free(&repair->names);
	pd_renames_deinit(&repair->renames);
	pd_vec_free(&repair->functions);
	pd_arena_deinit(&repair->text);
}

/*
 * Lists the functions of one file of the build. If the profile is by lines, they all get the
 * checksum 0, as its functions have. With their real checksums, none would match the profile's.
 */
static struct pd_error *add_functions(struct pd_repair *repair, struct pd_binary *binary,
				      bool has_checksums)
{
	PD_SCOPED(pd_guid_names) names = { 0 };
	PD_TRY(pd_guid_names_load(binary, &names));
	repair->names_inlinees |= names.has_inlinees;
	pd_vec_each(name, &names.list) {
		const struct pd_descriptor *descriptor =
			has_checksums ? pd_descriptor_of(pd_binary_names(binary), name->guid)
				      : NULL;
		const struct pd_desc function = { .guid = name->guid,
						  .name = name->name,
						  .checksum = descriptor ? descriptor->desc.checksum
									 : 0 };
		if (!pd_vec_push(&repair->functions, function))
			return pd_no_memory();
	}
	return NULL;
}

/*
 * Without the flag for unique names, clang looks for a static function by its stem. LLVM's tools
 * leave the flag out of a profile with MD5 names, although those are of the whole names.
 */
static void settle_unique_flag(struct pd_repair *repair, struct pd_profile *profile)
{
	bool has_whole_names = false;
	pd_vec_each(function, &repair->functions) {
		if (!pd_unique_suffix(function->name).size)
			continue;
		const uint64_t sought = pd_as_clang_seeks(profile, *function).guid;
		has_whole_names |= pd_profile_find_name(profile, function->guid) != PD_NONE;
		repair->needs_no_unique_flag |= sought != function->guid &&
						pd_profile_find_name(profile, sought) != PD_NONE;
	}
	if (!has_whole_names || repair->needs_no_unique_flag)
		return;
	repair->sets_unique_flag = pd_profile_ignores_unique_suffixes(profile);
	profile->flags.has_unique_names = true;
}

static struct pd_error *start_round(struct pd_repair *repair, const struct pd_profile *profile)
{
	pd_renames_deinit(&repair->renames);
	repair->renames = (struct pd_renames){ .profile = profile };
	pd_vec_each(function, &repair->functions) {
		PD_TRY(pd_renames_add(&repair->renames,
				      repair->needs_no_unique_flag
					      ? pd_as_clang_seeks(profile, *function)
					      : *function,
				      false));
	}
	return NULL;
}

/* Makes the renames of the list from `first` on. */
static struct pd_error *apply(const struct pd_repair *repair, size_t first,
			      struct pd_profile *profile)
{
	const size_t count = repair->names.count - first;
	PD_FREE struct pd_profile_rename *renames = pd_alloc_array(count, sizeof(*renames));
	if (!renames)
		return pd_no_memory();
	for (size_t i = 0; i < count; i++) {
		const struct pd_repaired_name *name = &repair->names.items[first + i];
		renames[i] = (struct pd_profile_rename){ name->from.guid,
							 { pd_guid(name->to), name->to } };
		/* The writer sets the flag when it meets such a name, and so must the check. */
		profile->flags.has_unique_names |= pd_unique_suffix(name->to).size != 0;
	}
	return count ? pd_profile_rename(profile, renames, count) : NULL;
}

static struct pd_error *refuse(const char *path, const struct pd_repaired_name *name,
			       const char *why)
{
	return pd_error_create(PD_ERROR_REFUSED, "%s: %.*s cannot be renamed to %.*s: %s", path,
			       PD_BYTES_ARG(name->from.text), PD_BYTES_ARG(name->to), why);
}

/* Records that come to have one name are added up, which is right only for the same code. */
static struct pd_error *check_merges(const struct pd_repair *repair, const struct pd_u64map *asked,
				     const struct pd_profile *profile, const char *path)
{
	PD_SCOPED(pd_u64map) first_frames = { 0 }; /* by the GUID after the renames */
	pd_vec_each(frame, &profile->frames) {
		if (!frame->has_checksum)
			continue;
		const uint64_t guid = profile->names.items[frame->name].guid;
		const uint32_t rename = pd_u64map_get(asked, guid);
		uint32_t *first = pd_u64map_at(
			&first_frames,
			rename == PD_NONE ? guid : pd_guid(repair->names.items[rename].to));
		if (!first)
			return pd_no_memory();
		*first = PD_MIN(*first, (uint32_t)(frame - profile->frames.items));
		const struct pd_profile_frame *other = &profile->frames.items[*first];
		if (other->name == frame->name || other->checksum == frame->checksum)
			continue;
		const uint32_t at =
			rename != PD_NONE
				? rename
				: pd_u64map_get(asked, pd_profile_name_of(profile, *first)->guid);
		return refuse(
			path, &repair->names.items[at],
			"the profile has other code under that name, and their counts would be mixed");
	}
	return NULL;
}

static struct pd_error *apply_asked(struct pd_repair *repair, struct pd_profile *profile,
				    const char *path)
{
	PD_SCOPED(pd_u64map) asked = { 0 };
	PD_TRY(start_round(repair, profile));
	pd_vec_each(name, &repair->names) {
		if (repair->needs_no_unique_flag)
			name->to = pd_unique_stem(name->to);
		if (pd_profile_find_name(profile, name->from.guid) == PD_NONE)
			return refuse(
				path, name,
				"the profile has no such function; give the whole linkage name, as --check-profile shows it without -C");
		if (pd_renames_position(&repair->renames, pd_guid(name->to)) == PD_NONE)
			return refuse(
				path, name,
				"the build has no such function; give the whole linkage name, as --descriptors shows it without -C");
		uint32_t *index = pd_u64map_at(&asked, name->from.guid);
		if (!index)
			return pd_no_memory();
		if (*index != PD_NONE)
			return refuse(path, name, "an earlier --rename has renamed it");
		*index = (uint32_t)(name - repair->names.items);
	}
	PD_TRY(check_merges(repair, &asked, profile, path));
	return apply(repair, 0, profile);
}

static struct pd_error *add_if_certain(struct pd_repair *repair, struct pd_profile_name old)
{
	struct pd_rename rename;
	PD_TRY(pd_renames_find(&repair->renames, old, &rename));
	if (rename.verdict != PD_RENAME_CERTAIN)
		return NULL;
	const struct pd_repaired_name name = { old, pd_arena_copy(&repair->text, rename.name),
					       rename.evidence };
	return name.to.data && pd_vec_push(&repair->names, name) ? NULL : pd_no_memory();
}

static struct pd_error *add_certain(struct pd_repair *repair, const struct pd_profile *profile)
{
	for (uint32_t i = 0; i < profile->names.count; i++) {
		if (pd_renames_is_in_use(&repair->renames, i))
			PD_TRY(add_if_certain(repair, profile->names.items[i]));
	}
	pd_vec_each(symbol, &profile->symbols) {
		const struct pd_profile_name name = { pd_guid(*symbol), *symbol };
		if (pd_profile_find_name(profile, name.guid) == PD_NONE)
			PD_TRY(add_if_certain(repair, name));
	}
	return NULL;
}

/* Symbols alone would rename the records, and leave all that is inlined in them behind. */
static struct pd_error *require_rust_inlinees(const struct pd_repair *repair,
					      const struct pd_profile *profile, const char *path)
{
	if (repair->names_inlinees)
		return NULL;
	pd_vec_each(frame, &profile->frames) {
		if (frame->link == PD_PROFILE_INLINED &&
		    pd_is_rust_name(profile->names.items[frame->name].text))
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: the build has no DWARF to name the Rust functions that are inlined; compile it with " PD_RUSTC_DEBUG_FLAGS,
				path);
	}
	return NULL;
}

struct pd_error *pd_repair_profile(struct pd_profile *profile, const char *path,
				   const struct pd_binary_list *files, struct pd_repair *repair)
{
	const bool has_checksums = pd_profile_has_checksums(profile);
	pd_vec_each(binary, files)
		PD_TRY(add_functions(repair, *binary, has_checksums));
	PD_TRY(require_rust_inlinees(repair, profile, path));
	settle_unique_flag(repair, profile);
	if (repair->names.count)
		PD_TRY(apply_asked(repair, profile, path));
	for (uint32_t round = 0;; round++) {
		const size_t made = repair->names.count;
		PD_TRY(start_round(repair, profile));
		PD_TRY(pd_renames_match(&repair->renames, files));
		if (round < PD_MAX_RENAME_ROUNDS)
			PD_TRY(add_certain(repair, profile));
		if (repair->names.count == made)
			return NULL;
		PD_TRY(apply(repair, made, profile));
	}
}
