#include "pgo/staleness/repair.h"

#include "base/numbering.h"
#include "base/sink.h"
#include "binary/guid_names.h"
#include "binary/probe_sites.h"
#include "lookup/filter.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"

/* In a map from a key to the one thing that has it. */
#define SEVERAL (PD_NONE - 1)

struct repairer {
	struct pd_profile *profile;
	struct pd_guid_names build;
	const struct pd_descriptors *descriptors;
	bool has_checksums;
	uint64_t *checksums; /* for each of the profile's names; 0 if it has none */

	/* A source file is known by the hash of its .__uniq. number. */
	struct pd_u64map old_files, new_files;
	struct pd_u64map heir_of_file; /* to a function of the build in its new file */
	struct pd_u64map old_of_file;  /* to a name of the profile in its old file */
	struct pd_u64map by_checksum;  /* to the build's one function that has it */
	struct pd_u64map heir_of_name, old_of_heir;
};

static void repairer_deinit(struct repairer *repairer)
{
	pd_guid_names_deinit(&repairer->build);
	free(repairer->checksums);
	pd_u64map_deinit(&repairer->old_files);
	pd_u64map_deinit(&repairer->new_files);
	pd_u64map_deinit(&repairer->heir_of_file);
	pd_u64map_deinit(&repairer->old_of_file);
	pd_u64map_deinit(&repairer->by_checksum);
	pd_u64map_deinit(&repairer->heir_of_name);
	pd_u64map_deinit(&repairer->old_of_heir);
}

void pd_repair_deinit(struct pd_repair *repair)
{
	pd_vec_free(&repair->names);
	pd_arena_deinit(&repair->text);
}

/* `is_rival` says whether an earlier claim, if there is one, is of something else. */
static bool claim(struct pd_u64map *map, uint64_t key, uint32_t value, bool is_rival)
{
	uint32_t *slot = pd_u64map_at(map, key);
	if (slot && *slot == PD_NONE)
		*slot = value;
	else if (slot && *slot != value && is_rival)
		*slot = SEVERAL;
	return slot;
}

static uint32_t sole(const struct pd_u64map *map, uint64_t key)
{
	const uint32_t value = pd_u64map_get(map, key);
	return value == SEVERAL ? PD_NONE : value;
}

/* 0 for a name without a number. */
static uint64_t file_of(struct pd_bytes name)
{
	const struct pd_bytes suffix = pd_unique_suffix(name);
	return suffix.size ? pd_guid(suffix) : 0;
}

static struct pd_bytes old_name(const struct repairer *repairer, uint32_t name)
{
	return repairer->profile->names.items[name].text;
}

static struct pd_bytes new_name(const struct repairer *repairer, uint32_t function)
{
	return repairer->build.list.items[function].name;
}

static uint64_t new_checksum(const struct repairer *repairer, uint32_t function)
{
	const struct pd_descriptor *descriptor =
		pd_descriptor_of(repairer->descriptors, repairer->build.list.items[function].guid);
	return descriptor && repairer->has_checksums ? descriptor->desc.checksum : 0;
}

static bool is_unknown_to(const struct pd_u64map *files, struct pd_bytes name)
{
	return file_of(name) && pd_u64map_get(files, file_of(name)) == PD_NONE;
}

static bool take_stock(struct repairer *repairer)
{
	const struct pd_profile *profile = repairer->profile;
	bool succeeded = true;
	pd_vec_each(frame, &profile->frames) {
		repairer->has_checksums |= frame->has_checksum;
		if (frame->has_checksum)
			repairer->checksums[frame->name] = frame->checksum;
	}
	pd_vec_each(name, &profile->names)
		succeeded &= pd_u64map_number(&repairer->old_files, file_of(name->text)) != PD_NONE;
	for (uint32_t i = 0; i < repairer->build.list.count; i++)
		succeeded &= pd_u64map_number(&repairer->new_files,
					      file_of(new_name(repairer, i))) != PD_NONE &&
			     claim(&repairer->by_checksum, new_checksum(repairer, i), i, true);
	return succeeded;
}

static bool pair_files(struct repairer *repairer, uint32_t name, uint32_t function)
{
	const uint64_t from = file_of(old_name(repairer, name));
	const uint64_t to = file_of(new_name(repairer, function));
	const uint32_t heir = sole(&repairer->heir_of_file, from);
	const uint32_t old = sole(&repairer->old_of_file, to);
	return claim(&repairer->heir_of_file, from, function,
		     heir != PD_NONE && file_of(new_name(repairer, heir)) != to) &&
	       claim(&repairer->old_of_file, to, name,
		     old != PD_NONE && file_of(old_name(repairer, old)) != from);
}

static uint64_t likeness_key(struct pd_bytes name, uint64_t checksum)
{
	return pd_guid(pd_unique_stem(name)) ^ pd_hash_mix(checksum);
}

/* A stem and a checksum that one old function has, and one new one, tie their files together. */
static bool pair_by_name(struct repairer *repairer)
{
	PD_SCOPED(pd_u64map) olds = { 0 };
	PD_SCOPED(pd_u64map) news = { 0 };
	bool succeeded = true;
	for (uint32_t i = 0; i < repairer->profile->names.count; i++) {
		if (is_unknown_to(&repairer->new_files, old_name(repairer, i)))
			succeeded &= claim(
				&olds, likeness_key(old_name(repairer, i), repairer->checksums[i]),
				i, true);
	}
	for (uint32_t i = 0; i < repairer->build.list.count; i++) {
		if (is_unknown_to(&repairer->old_files, new_name(repairer, i)))
			succeeded &= claim(
				&news,
				likeness_key(new_name(repairer, i), new_checksum(repairer, i)), i,
				true);
	}
	for (uint32_t i = 0; i < repairer->profile->names.count; i++) {
		const uint64_t key = likeness_key(old_name(repairer, i), repairer->checksums[i]);
		if (sole(&olds, key) == i && sole(&news, key) != PD_NONE)
			succeeded &= pair_files(repairer, i, sole(&news, key));
	}
	return succeeded;
}

/* The profile calls `name` where the build calls `callee`. */
static bool pair_callees(struct repairer *repairer, uint32_t name, uint64_t callee)
{
	const uint32_t function = pd_guid_names_number(&repairer->build, callee);
	if (function == PD_NONE || pd_profile_find_name(repairer->profile, callee) != PD_NONE ||
	    pd_guid_names_number(&repairer->build, repairer->profile->names.items[name].guid) !=
		    PD_NONE)
		return true;
	const struct pd_bytes from = old_name(repairer, name), to = new_name(repairer, function);
	if (pd_bytes_equal(pd_unique_stem(from), pd_unique_stem(to)))
		return !is_unknown_to(&repairer->new_files, from) ||
		       !is_unknown_to(&repairer->old_files, to) ||
		       pair_files(repairer, name, function);
	const uint64_t checksum = repairer->checksums[name];
	return pd_checksum_has_one_block(checksum) ||
	       sole(&repairer->by_checksum, checksum) != function ||
	       (claim(&repairer->heir_of_name, name, function, true) &&
		claim(&repairer->old_of_heir, function, name, true));
}

static bool is_fresh(const struct repairer *repairer, const struct pd_profile_frame *frame)
{
	const uint32_t function = pd_guid_names_number(
		&repairer->build, repairer->profile->names.items[frame->name].guid);
	return function != PD_NONE && frame->has_checksum &&
	       frame->checksum == new_checksum(repairer, function);
}

/* In a function that has not changed, a direct call is to the same function as before. */
static struct pd_error *pair_by_calls(struct repairer *repairer, struct pd_binary *binary)
{
	const struct pd_profile *profile = repairer->profile;
	PD_SCOPED(pd_filter) callers = { 0 };
	PD_SCOPED(pd_probe_sites) sites = { 0 };
	bool succeeded = true;
	pd_vec_each(frame, &profile->frames)
		succeeded &= !is_fresh(repairer, frame) ||
			     pd_u64map_number(&callers.guids,
					      profile->names.items[frame->name].guid) != PD_NONE;
	PD_TRY(pd_probe_sites_find(binary, &callers, &sites));
	pd_vec_each(site, &profile->sites) {
		const struct pd_probe_site *call =
			pd_probe_site_at(&sites, pd_profile_name_of(profile, site->frame)->guid,
					 site->location.offset);
		if (!call || !call->has_callee || call->is_indirect ||
		    !is_fresh(repairer, &profile->frames.items[site->frame]))
			continue;
		pd_profile_each(target, &profile->targets, site->first_target)
			succeeded &= pair_callees(repairer, target->name, call->callee);
		pd_profile_each(child, &profile->frames, site->first_child)
			succeeded &= pair_callees(repairer, child->name, call->callee);
	}
	return succeeded ? NULL : pd_no_memory();
}

/* Also for a function that the build has optimised away, since the compiler still looks for it. */
static bool add_if_moved(const struct repairer *repairer, struct pd_bytes name,
			 struct pd_repair *repair)
{
	const uint32_t heir = sole(&repairer->heir_of_file, file_of(name));
	if (heir == PD_NONE ||
	    sole(&repairer->old_of_file, file_of(new_name(repairer, heir))) == PD_NONE)
		return true;
	PD_SCOPED(pd_sink) text = { 0 };
	pd_put_bytes(&text, pd_unique_stem(name));
	pd_put_bytes(&text, pd_unique_suffix(new_name(repairer, heir)));
	const struct pd_repaired_name moved = { pd_arena_copy(&repair->text, name),
						pd_arena_copy(&repair->text, pd_sink_bytes(&text)),
						true };
	return !text.error && moved.from.data && moved.to.data &&
	       pd_vec_push(&repair->names, moved);
}

static bool list_renames(const struct repairer *repairer, struct pd_repair *repair)
{
	bool succeeded = true;
	for (uint32_t i = 0; i < repairer->profile->names.count; i++) {
		const uint32_t heir = sole(&repairer->heir_of_name, i);
		if (heir == PD_NONE || sole(&repairer->old_of_heir, heir) != i ||
		    !old_name(repairer, i).size) {
			succeeded &= add_if_moved(repairer, old_name(repairer, i), repair);
			continue;
		}
		const struct pd_repaired_name renamed = { pd_arena_copy(&repair->text,
									old_name(repairer, i)),
							  new_name(repairer, heir), false };
		succeeded &= renamed.from.data && pd_vec_push(&repair->names, renamed);
	}
	pd_vec_each(symbol, &repairer->profile->symbols)
		succeeded &= pd_profile_find_name(repairer->profile, pd_guid(*symbol)) != PD_NONE ||
			     add_if_moved(repairer, *symbol, repair);
	return succeeded;
}

struct pd_error *pd_repair_profile(struct pd_profile *profile, struct pd_binary *binary,
				   struct pd_repair *ret)
{
	PD_SCOPED(repairer) repairer = {
		.profile = profile,
		.descriptors = pd_binary_names(binary),
		.checksums = pd_alloc_array(profile->names.count, sizeof(*repairer.checksums)),
	};
	PD_TRY(pd_guid_names_load(binary, &repairer.build));
	if (!repairer.checksums || !take_stock(&repairer) || !pair_by_name(&repairer))
		return pd_no_memory();
	PD_TRY(pair_by_calls(&repairer, binary));
	if (!list_renames(&repairer, ret))
		return pd_no_memory();
	PD_FREE struct pd_profile_rename *renames =
		pd_alloc_array(ret->names.count, sizeof(*renames));
	if (!renames)
		return pd_no_memory();
	for (size_t i = 0; i < ret->names.count; i++) {
		const struct pd_repaired_name *name = &ret->names.items[i];
		renames[i] = (struct pd_profile_rename){ pd_guid(name->from),
							 { pd_guid(name->to), name->to } };
	}
	return pd_profile_rename(profile, renames, ret->names.count);
}
