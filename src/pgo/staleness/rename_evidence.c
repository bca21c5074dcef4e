/*
 * Clang finds a function's samples by name, so a function that changes its name loses them. Below,
 * "old" is the profile's side and "new" the build's. A name changes in one of three ways.
 *
 * Its source file moved. A static function's name is a stem and a suffix, which is a hash of the
 * file's path, so all the file's functions change together. An old suffix is linked to a new one by
 * each function whose stem and checksum occur once on either side, and by each call that an
 * unchanged function makes. If all links agree, the move is certain for the whole file:
 *
 *     profile   parse.__uniq.11 (checksum A)   emit.__uniq.11 (checksum B)
 *     build     parse.__uniq.42 (checksum A)   emit.__uniq.42 (checksum C)
 *
 * Here parse links 11 to 42, which also carries emit over, although emit was edited. A static
 * function of a header is in many files, and which of them a call reaches may be the linker's
 * choice. So calls to a stem that several files have link only those files that nothing else has
 * linked. And two files that merely include one header link too, if the old one is in a binary that
 * is stripped or was not given. So the old file's functions that have a counterpart in the build
 * must outnumber those that have none, together with their callers that have none.
 *
 * It was renamed in the source. That is certain if an unchanged caller now calls the new name in
 * place of the old, and the new function alone has the old checksum, which is not a trivial one.
 *
 * Its Rust crate has a new hash. rust_hashes.c has the rules for that.
 *
 * This file gathers those links, and rename_verdict.c draws the conclusion for one function.
 */
#include "pgo/staleness/rename_evidence.h"

#include <assert.h>

#include "base/numbering.h"
#include "binary/probe_sites.h"
#include "lookup/filter.h"
#include "object/names/rust.h"

void pd_renames_deinit(struct pd_renames *renames)
{
	free(renames->olds);
	pd_vec_free(&renames->news);
	pd_vec_free(&renames->files);
	pd_u64map_deinit(&renames->by_guid);
	pd_u64map_deinit(&renames->by_suffix);
	pd_vec_free(&renames->by_stem);
	pd_vec_free(&renames->by_checksum);
	pd_u64map_deinit(&renames->sole_with_checksum);
	pd_rust_hashes_deinit(&renames->rust);
	pd_arena_deinit(&renames->text);
}

struct pd_error *pd_renames_add(struct pd_renames *renames, struct pd_desc function, bool copy)
{
	assert(!renames->olds);
	if (!function.name.size)
		return NULL;
	const uint32_t index = pd_u64map_number(&renames->by_guid, function.guid);
	if (index < renames->news.count)
		return NULL;
	if (copy)
		function.name = pd_arena_copy(&renames->text, function.name);
	const struct pd_new_function new = { function, PD_NONE, PD_NONE };
	return index != PD_NONE && function.name.data && pd_vec_push(&renames->news, new)
		       ? NULL
		       : pd_no_memory();
}

struct pd_bytes pd_renames_name(const struct pd_renames *renames, uint32_t position)
{
	return renames->news.items[position].desc.name;
}

/* Sets `*ret` to the name's source file, if it has a suffix. False when memory runs out. */
static bool add_file(struct pd_renames *renames, struct pd_bytes name, bool is_new, uint32_t *ret)
{
	const struct pd_source_file file = { .suffix = pd_unique_suffix(name),
					     .link = PD_NONE,
					     .weak_link = PD_NONE };
	if (!file.suffix.size)
		return true;
	*ret = pd_vec_find_or_add(&renames->files, &renames->by_suffix, pd_guid(file.suffix), file);
	if (*ret == PD_NONE)
		return false;
	renames->files.items[*ret].is_old |= !is_new;
	renames->files.items[*ret].is_new |= is_new;
	return true;
}

static void link_files(struct pd_renames *renames, uint32_t old, uint32_t new, bool is_weak)
{
	if (!pd_may_have_moved(renames, old) || !pd_may_have_moved(renames, new))
		return;
	struct pd_source_file *from = &renames->files.items[old], *to = &renames->files.items[new];
	pd_link_add(is_weak ? &from->weak_link : &from->link, new);
	pd_link_add(is_weak ? &to->weak_link : &to->link, old);
}

/* A profile keeps a name after its last use, as when it was renamed. Such a name is no evidence. */
static bool index_profile(struct pd_renames *renames)
{
	const struct pd_profile *profile = renames->profile;
	struct pd_old_function *olds = renames->olds =
		pd_alloc_array(profile->names.count, sizeof(*olds));
	if (!olds)
		return false;
	pd_vec_each(frame, &profile->frames) {
		olds[frame->name].is_in_use = true;
		olds[frame->name].has_samples |= frame->is_listed;
		if (frame->has_checksum)
			olds[frame->name].checksum = frame->checksum;
	}
	pd_vec_each(target, &profile->targets)
		olds[target->name].is_in_use = true;
	for (size_t i = 0; i < profile->names.count; i++) {
		olds[i].file = olds[i].link = PD_NONE;
		if (olds[i].is_in_use &&
		    !add_file(renames, profile->names.items[i].text, false, &olds[i].file))
			return false;
	}
	return true;
}

bool pd_renames_is_in_use(const struct pd_renames *renames, uint32_t name)
{
	return renames->olds[name].is_in_use;
}

static bool index_build(struct pd_renames *renames)
{
	for (uint32_t i = 0; i < renames->news.count; i++) {
		const struct pd_desc *new = &renames->news.items[i].desc;
		if (!add_file(renames, new->name, true, &renames->news.items[i].file) ||
		    !pd_link_add_at(&renames->sole_with_checksum, new->checksum, i))
			return false;
		const uint32_t old = pd_profile_find_name(renames->profile, new->guid);
		if (old != PD_NONE && renames->olds[old].has_samples)
			continue;
		if (!pd_vec_push(&renames->by_stem,
				 (struct pd_keyed){ pd_stem_key(new->name, new->guid), i }) ||
		    !pd_vec_push(&renames->by_checksum, (struct pd_keyed){ new->checksum, i }))
			return false;
	}
	return pd_vec_sort_by_key(&renames->by_stem) && pd_vec_sort_by_key(&renames->by_checksum);
}

/* Links the files of each stem and checksum that exactly one old and one new function have. */
static bool link_by_stems(struct pd_renames *renames)
{
	PD_SCOPED(pd_u64map) olds = { 0 };
	PD_SCOPED(pd_u64map) news = { 0 };
	PD_FREE_VEC PD_VEC(uint64_t) keys = { 0 };
	for (uint32_t i = 0; i < renames->profile->names.count; i++) {
		const struct pd_profile_name *old = &renames->profile->names.items[i];
		if (!pd_may_have_moved(renames, renames->olds[i].file))
			continue;
		const uint64_t key =
			pd_stem_key(old->text, old->guid) ^ pd_hash_mix(renames->olds[i].checksum);
		if (!pd_link_add_at(&olds, key, i) || !pd_vec_push(&keys, key))
			return false;
	}
	pd_vec_each(stem, &renames->by_stem) {
		const struct pd_new_function *new = &renames->news.items[stem->index];
		if (pd_may_have_moved(renames, new->file) &&
		    !pd_link_add_at(&news, stem->key ^ pd_hash_mix(new->desc.checksum),
				    stem->index))
			return false;
	}
	pd_vec_each(key, &keys) {
		const uint32_t old = pd_u64map_get(&olds, *key), new = pd_u64map_get(&news, *key);
		if (pd_link_is_unique(old) && pd_link_is_unique(new))
			link_files(renames, renames->olds[old].file, renames->news.items[new].file,
				   false);
	}
	return true;
}

/* Weighs a call that went to `old` in the profile, and goes to the GUID `callee` in the build. */
static void link_callee(struct pd_renames *renames, uint32_t old, uint64_t callee)
{
	const uint32_t new = pd_renames_position(renames, callee);
	if (new == PD_NONE || pd_profile_find_name(renames->profile, callee) != PD_NONE)
		return;
	struct pd_old_function *from = &renames->olds[old];
	struct pd_new_function *to = &renames->news.items[new];
	pd_link_add(&from->link, new);
	pd_link_add(&to->link, old);
	if (!pd_have_one_stem(renames->profile->names.items[old].text, to->desc.name))
		return;
	const uint64_t stem = pd_stem_key(to->desc.name, to->desc.guid);
	const size_t namesakes = pd_vec_count_up_to(&renames->by_stem, stem) -
				 pd_vec_count_below(&renames->by_stem, stem);
	link_files(renames, from->file, to->file, namesakes > 1);
}

static bool is_unchanged(const struct pd_renames *renames, const struct pd_profile_frame *frame)
{
	const uint32_t new =
		pd_u64map_get(&renames->by_guid, renames->profile->names.items[frame->name].guid);
	return new != PD_NONE && frame->has_checksum &&
	       frame->checksum == renames->news.items[new].desc.checksum;
}

/* A call in the profile, from a function that is unchanged to one that the build lacks. */
struct orphaned_call {
	uint64_t caller;
	uint32_t index;	 /* of its probe */
	uint32_t callee; /* one of the profile's names */
};

struct orphaned_calls {
	PD_VEC(struct orphaned_call) list;
	struct pd_filter callers;
};

static void orphaned_calls_deinit(struct orphaned_calls *calls)
{
	pd_vec_free(&calls->list);
	pd_filter_deinit(&calls->callers);
}

static bool add_if_orphaned(const struct pd_renames *renames, const struct pd_profile_site *site,
			    uint32_t callee, struct orphaned_calls *calls)
{
	const struct pd_profile *profile = renames->profile;
	if (pd_renames_position(renames, profile->names.items[callee].guid) != PD_NONE ||
	    !is_unchanged(renames, &profile->frames.items[site->frame]))
		return true;
	const struct orphaned_call call = { pd_profile_name_of(profile, site->frame)->guid,
					    site->location.offset, callee };
	return pd_vec_push(&calls->list, call) &&
	       pd_u64map_number(&calls->callers.guids, call.caller) != PD_NONE;
}

static bool find_orphaned_calls(const struct pd_renames *renames, struct orphaned_calls *calls)
{
	const struct pd_profile *profile = renames->profile;
	bool succeeded = true;
	pd_vec_each(site, &profile->sites) {
		pd_profile_each(target, &profile->targets, site->first_target)
			succeeded &= add_if_orphaned(renames, site, target->name, calls);
		pd_profile_each(child, &profile->frames, site->first_child)
			succeeded &= add_if_orphaned(renames, site, child->name, calls);
	}
	return succeeded;
}

/* In a function that has not changed, a direct call is taken to reach the same code as before. */
static struct pd_error *link_by_calls(struct pd_renames *renames,
				      const struct orphaned_calls *calls, struct pd_binary *binary)
{
	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(binary, &symbols));
	if (symbols->is_stripped || !pd_binary_holder(binary, PD_PROBE_SECTION))
		return NULL;
	PD_SCOPED(pd_probe_sites) sites = { 0 };
	PD_TRY(pd_probe_sites_find(binary, &calls->callers, &sites));
	pd_vec_each(call, &calls->list) {
		const struct pd_probe_site *now =
			pd_probe_site_at(&sites, call->caller, call->index);
		if (now && now->has_callee && !now->is_indirect)
			link_callee(renames, call->callee, now->callee);
	}
	return NULL;
}

bool pd_name_after_move(const struct pd_renames *renames, struct pd_bytes old, uint32_t file,
			struct pd_sink *ret)
{
	pd_put_bytes(ret, pd_unique_stem(old));
	pd_put_bytes(ret, renames->files.items[renames->files.items[file].link].suffix);
	return !ret->error;
}

static bool has_one_link(const struct pd_renames *renames, uint32_t file)
{
	return file != PD_NONE && pd_link_is_unique(renames->files.items[file].link);
}

/* Counts the functions of each linked file that have a counterpart, and those that have none. */
static bool count_counterparts(struct pd_renames *renames)
{
	PD_SCOPED(pd_sink) name = { 0 };
	for (uint32_t i = 0; i < renames->profile->names.count; i++) {
		const struct pd_old_function *old = &renames->olds[i];
		if (!has_one_link(renames, old->file))
			continue;
		name.size = 0;
		if (!pd_name_after_move(renames, renames->profile->names.items[i].text, old->file,
					&name))
			return false;
		struct pd_source_file *file = &renames->files.items[old->file];
		if (pd_link_is_unique(old->link) ||
		    pd_renames_position(renames, pd_guid(pd_sink_bytes(&name))) != PD_NONE)
			file->followed++;
		else
			file->vanished += old->has_samples;
	}
	return true;
}

/* A function that calls a static one is in that one's source file. `counted` has such pairs. */
static bool count_vanished_caller(struct pd_renames *renames, uint32_t caller, uint32_t callee,
				  struct pd_u64map *counted)
{
	const uint32_t file = renames->olds[callee].file;
	if (!has_one_link(renames, file))
		return true;
	const size_t before = counted->count;
	if (pd_u64map_number(counted, pd_pair(caller, file)) == PD_NONE)
		return false;
	renames->files.items[file].vanished += counted->count - before;
	return true;
}

static bool count_vanished_callers(struct pd_renames *renames)
{
	const struct pd_profile *profile = renames->profile;
	PD_SCOPED(pd_u64map) counted = { 0 };
	bool succeeded = true;
	pd_vec_each(site, &profile->sites) {
		const uint32_t caller = profile->frames.items[site->frame].name;
		const struct pd_old_function *old = &renames->olds[caller];
		/* Static callers have been counted, with their own files. */
		if (old->file != PD_NONE || pd_link_is_unique(old->link) ||
		    pd_renames_position(renames, profile->names.items[caller].guid) != PD_NONE)
			continue;
		pd_profile_each(target, &profile->targets, site->first_target)
			succeeded &= count_vanished_caller(renames, caller, target->name, &counted);
		pd_profile_each(child, &profile->frames, site->first_child)
			succeeded &= count_vanished_caller(renames, caller, child->name, &counted);
	}
	return succeeded;
}

static bool lacks_rust_function(const struct pd_renames *renames)
{
	pd_vec_each(name, &renames->profile->names) {
		if (pd_is_rust_name(name->text) &&
		    pd_renames_position(renames, name->guid) == PD_NONE)
			return true;
	}
	return false;
}

static struct pd_error *match_rust_hashes(struct pd_renames *renames,
					  const struct pd_binary_list *files)
{
	struct pd_rust_hashes *rust = &renames->rust;
	for (size_t i = 0; i < renames->profile->names.count; i++) {
		const struct pd_profile_name *name = &renames->profile->names.items[i];
		const struct pd_desc old = { .guid = name->guid,
					     .checksum = renames->olds[i].checksum,
					     .name = name->text };
		if (renames->olds[i].is_in_use && !pd_rust_hashes_add(rust, &rust->old, old))
			return pd_no_memory();
	}
	pd_vec_each(new, &renames->news) {
		if (!pd_rust_hashes_add(rust, &rust->new, new->desc))
			return pd_no_memory();
	}
	return pd_rust_hashes_match(rust, renames->profile, files);
}

struct pd_error *pd_renames_match(struct pd_renames *renames, const struct pd_binary_list *files)
{
	PD_SCOPED(orphaned_calls) calls = { 0 };
	if (!index_profile(renames) || !index_build(renames) || !link_by_stems(renames) ||
	    (files && !find_orphaned_calls(renames, &calls)))
		return pd_no_memory();
	renames->has_compared_calls = files;
	for (size_t i = 0; files && calls.list.count && i < files->count; i++)
		PD_TRY(link_by_calls(renames, &calls, files->items[i]));
	pd_vec_each(file, &renames->files)
		file->link = file->link == PD_NONE ? file->weak_link : file->link;
	if (renames->files.count &&
	    !(count_counterparts(renames) && count_vanished_callers(renames)))
		return pd_no_memory();
	return lacks_rust_function(renames) ? match_rust_hashes(renames, files) : NULL;
}
