/*
 * Clang finds a function's samples by name, so a function that changes its name loses them. Below,
 * "old" is the profile's side and "new" the build's. A name changes in one of two ways.
 *
 * Its source file moved. A static function's name is a stem and a suffix, which is a hash of the
 * file's path, so all the file's functions change together. An old suffix is linked to a new one by
 * each function whose stem and checksum occur once on either side, and by each call that an
 * unchanged function makes. If all links agree, the move is certain for the whole file:
 *
 *     profile   parse.__uniq.11 (checksum A)   emit.__uniq.11 (checksum B)
 *     build     parse.__uniq.42 (checksum A)   emit.__uniq.42 (checksum C)
 *
 * Here parse links 11 to 42, which also carries emit over, although emit was edited.
 *
 * It was renamed in the source. That is certain if an unchanged caller now calls the new name in
 * place of the old, and the new function alone has the old checksum, which is not a trivial one.
 *
 * Where neither is certain, the answer is a guess among the functions that have no profile: one
 * with the same stem, or else the one with the same checksum whose name is most alike.
 */
#include "pgo/staleness/renames.h"

#include <assert.h>

#include "base/bounds.h"
#include "base/numbering.h"
#include "base/sink.h"
#include "binary/probe_sites.h"
#include "lookup/filter.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"

/* A link holds an index on the other side: PD_NONE if it has none, and this if it has several. */
#define SEVERAL (PD_NONE - 1)

struct pd_old_function {
	uint64_t checksum; /* 0 if unknown */
	uint32_t file;	   /* PD_NONE if the name has no suffix */
	uint32_t link;
	bool has_samples; /* it is more than a call target */
};

struct pd_new_function {
	struct pd_desc desc;
	uint32_t file, link;
};

struct pd_source_file {
	struct pd_bytes suffix;
	uint32_t link;
	bool is_old, is_new;
};

void pd_renames_deinit(struct pd_renames *renames)
{
	free(renames->olds);
	pd_vec_free(&renames->news);
	pd_vec_free(&renames->files);
	pd_u64map_deinit(&renames->by_guid);
	pd_u64map_deinit(&renames->by_suffix);
	pd_vec_free(&renames->by_stem);
	pd_vec_free(&renames->by_checksum);
	pd_arena_deinit(&renames->text);
}

const char *pd_rename_evidence_name(enum pd_rename_evidence evidence)
{
	return evidence == PD_SAME_STEM	      ? "unique-suffix"
	       : evidence == PD_SAME_CHECKSUM ? "same-checksum"
					      : NULL;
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

static void add_link(uint32_t *link, uint32_t other)
{
	*link = *link == PD_NONE || *link == other ? other : SEVERAL;
}

/* The same for a link that a map holds. False when memory runs out. */
static bool add_link_at(struct pd_u64map *map, uint64_t key, uint32_t other)
{
	uint32_t *link = pd_u64map_at(map, key);
	if (link)
		add_link(link, other);
	return link;
}

static bool is_unique(uint32_t link)
{
	return link < SEVERAL;
}

/* Sets `*ret` to the name's source file, if it has a suffix. False when memory runs out. */
static bool add_file(struct pd_renames *renames, struct pd_bytes name, bool is_new, uint32_t *ret)
{
	const struct pd_source_file file = { .suffix = pd_unique_suffix(name), .link = PD_NONE };
	if (!file.suffix.size)
		return true;
	*ret = pd_vec_find_or_add(&renames->files, &renames->by_suffix, pd_guid(file.suffix), file);
	if (*ret == PD_NONE)
		return false;
	renames->files.items[*ret].is_old |= !is_new;
	renames->files.items[*ret].is_new |= is_new;
	return true;
}

/* Only a file that is on one side alone can have moved. */
static bool may_have_moved(const struct pd_renames *renames, uint32_t file)
{
	return file != PD_NONE &&
	       renames->files.items[file].is_old != renames->files.items[file].is_new;
}

static void link_files(struct pd_renames *renames, uint32_t old, uint32_t new)
{
	if (may_have_moved(renames, old) && may_have_moved(renames, new)) {
		add_link(&renames->files.items[old].link, new);
		add_link(&renames->files.items[new].link, old);
	}
}

static uint64_t stem_key(struct pd_bytes name, uint64_t guid)
{
	const struct pd_bytes stem = pd_unique_stem(name);
	return stem.size == name.size ? guid : pd_guid(stem);
}

static bool index_profile(struct pd_renames *renames)
{
	const struct pd_profile *profile = renames->profile;
	struct pd_old_function *olds = renames->olds =
		pd_alloc_array(profile->names.count, sizeof(*olds));
	for (size_t i = 0; olds && i < profile->names.count; i++) {
		olds[i].file = olds[i].link = PD_NONE;
		if (!add_file(renames, profile->names.items[i].text, false, &olds[i].file))
			return false;
	}
	for (size_t i = 0; olds && i < profile->frames.count; i++) {
		const struct pd_profile_frame *frame = &profile->frames.items[i];
		olds[frame->name].has_samples |= frame->is_listed;
		if (frame->has_checksum)
			olds[frame->name].checksum = frame->checksum;
	}
	return olds;
}

static bool index_build(struct pd_renames *renames)
{
	for (uint32_t i = 0; i < renames->news.count; i++) {
		const struct pd_desc *new = &renames->news.items[i].desc;
		if (!add_file(renames, new->name, true, &renames->news.items[i].file))
			return false;
		const uint32_t old = pd_profile_find_name(renames->profile, new->guid);
		if (old != PD_NONE && renames->olds[old].has_samples)
			continue;
		if (!pd_vec_push(&renames->by_stem,
				 (struct pd_keyed){ stem_key(new->name, new->guid), i }) ||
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
		if (!may_have_moved(renames, renames->olds[i].file))
			continue;
		const uint64_t key =
			stem_key(old->text, old->guid) ^ pd_hash_mix(renames->olds[i].checksum);
		if (!add_link_at(&olds, key, i) || !pd_vec_push(&keys, key))
			return false;
	}
	pd_vec_each(stem, &renames->by_stem) {
		const struct pd_new_function *new = &renames->news.items[stem->index];
		if (may_have_moved(renames, new->file) &&
		    !add_link_at(&news, stem->key ^ pd_hash_mix(new->desc.checksum), stem->index))
			return false;
	}
	pd_vec_each(key, &keys) {
		const uint32_t old = pd_u64map_get(&olds, *key), new = pd_u64map_get(&news, *key);
		if (is_unique(old) && is_unique(new))
			link_files(renames, renames->olds[old].file, renames->news.items[new].file);
	}
	return true;
}

/* Weighs a call that went to `old` in the profile, and goes to the GUID `callee` in the build. */
static void link_callee(struct pd_renames *renames, const struct pd_u64map *by_checksum,
			uint32_t old, uint64_t callee)
{
	const struct pd_profile_name *name = &renames->profile->names.items[old];
	const uint32_t new = pd_u64map_get(&renames->by_guid, callee);
	if (new == PD_NONE || pd_profile_find_name(renames->profile, callee) != PD_NONE ||
	    pd_u64map_get(&renames->by_guid, name->guid) != PD_NONE)
		return;
	struct pd_old_function *from = &renames->olds[old];
	struct pd_new_function *to = &renames->news.items[new];
	if (pd_bytes_equal(pd_unique_stem(name->text), pd_unique_stem(to->desc.name))) {
		link_files(renames, from->file, to->file);
	} else if (!pd_checksum_has_one_block(from->checksum) &&
		   pd_u64map_get(by_checksum, from->checksum) == new) {
		add_link(&from->link, new);
		add_link(&to->link, old);
	}
}

static bool is_unchanged(const struct pd_renames *renames, const struct pd_profile_frame *frame)
{
	const uint32_t new =
		pd_u64map_get(&renames->by_guid, renames->profile->names.items[frame->name].guid);
	return new != PD_NONE && frame->has_checksum &&
	       frame->checksum == renames->news.items[new].desc.checksum;
}

/* In a function that has not changed, a direct call is taken to reach the same code as before. */
static struct pd_error *link_by_calls(struct pd_renames *renames, struct pd_binary *binary)
{
	const struct pd_profile *profile = renames->profile;
	PD_SCOPED(pd_u64map) by_checksum = { 0 };
	for (uint32_t i = 0; i < renames->news.count; i++) {
		if (!add_link_at(&by_checksum, renames->news.items[i].desc.checksum, i))
			return pd_no_memory();
	}
	PD_SCOPED(pd_filter) callers = { 0 };
	pd_vec_each(frame, &profile->frames) {
		if (is_unchanged(renames, frame) &&
		    pd_u64map_number(&callers.guids, profile->names.items[frame->name].guid) ==
			    PD_NONE)
			return pd_no_memory();
	}
	PD_SCOPED(pd_probe_sites) sites = { 0 };
	PD_TRY(pd_probe_sites_find(binary, &callers, &sites));
	pd_vec_each(site, &profile->sites) {
		const struct pd_probe_site *call =
			pd_probe_site_at(&sites, pd_profile_name_of(profile, site->frame)->guid,
					 site->location.offset);
		if (!call || !call->has_callee || call->is_indirect ||
		    !is_unchanged(renames, &profile->frames.items[site->frame]))
			continue;
		pd_profile_each(target, &profile->targets, site->first_target)
			link_callee(renames, &by_checksum, target->name, call->callee);
		pd_profile_each(child, &profile->frames, site->first_child)
			link_callee(renames, &by_checksum, child->name, call->callee);
	}
	return NULL;
}

struct pd_error *pd_renames_match(struct pd_renames *renames, struct pd_binary *binary)
{
	if (!index_profile(renames) || !index_build(renames) || !link_by_stems(renames))
		return pd_no_memory();
	renames->has_compared_calls = binary;
	return binary ? link_by_calls(renames, binary) : NULL;
}

/* Whether it is certain that the file moved, which takes the links of both sides to be unique. */
static enum pd_rename_verdict verdict_on_move(const struct pd_renames *renames, uint32_t file)
{
	if (!may_have_moved(renames, file) || !renames->files.items[file].is_old)
		return PD_RENAME_NOT_MOVED;
	const uint32_t link = renames->files.items[file].link;
	if (link == PD_NONE)
		return PD_RENAME_UNCONFIRMED;
	return is_unique(link) && is_unique(renames->files.items[link].link) ? PD_RENAME_CERTAIN
									     : PD_RENAME_AMBIGUOUS;
}

/* Of several functions with the stem, it prefers one that has the checksum too. */
static struct pd_rename guess_by_stem(const struct pd_renames *renames, struct pd_profile_name name,
				      uint64_t checksum)
{
	const uint64_t key = stem_key(name.text, name.guid);
	const size_t first = pd_vec_count_below(&renames->by_stem, key);
	struct pd_rename best = { .candidates =
					  pd_vec_count_up_to(&renames->by_stem, key) - first };
	for (size_t i = first; i < first + PD_MIN(best.candidates, PD_MAX_RENAME_CANDIDATES); i++) {
		const struct pd_desc *new =
			&renames->news.items[renames->by_stem.items[i].index].desc;
		if (i == first || new->checksum == checksum)
			best.name = new->name;
		best.evidence = PD_SAME_STEM;
	}
	return best;
}

/* How many bytes the names share at their start and their end. */
static size_t similarity(struct pd_bytes a, struct pd_bytes b)
{
	const size_t shorter = PD_MIN(a.size, b.size);
	size_t start = 0, end = 0;
	while (start < shorter && a.data[start] == b.data[start])
		start++;
	while (start + end < shorter && a.data[a.size - 1 - end] == b.data[b.size - 1 - end])
		end++;
	return start + end;
}

/* Of several functions with the checksum, it takes the most similar name, and none in a tie. */
static struct pd_rename guess_by_checksum(const struct pd_renames *renames, struct pd_bytes old,
					  uint64_t checksum)
{
	const size_t first = pd_vec_count_below(&renames->by_checksum, checksum);
	const size_t count = pd_vec_count_up_to(&renames->by_checksum, checksum) - first;
	const enum pd_rename_verdict verdict =
		!old.size			      ? PD_RENAME_UNNAMED
		: pd_checksum_has_one_block(checksum) ? PD_RENAME_TRIVIAL
		: count > 1			      ? PD_RENAME_AMBIGUOUS
		: renames->has_compared_calls	      ? PD_RENAME_UNCONFIRMED
						      : PD_RENAME_NEEDS_CALLS;
	struct pd_rename best = { 0 };
	size_t best_score = 0;
	for (size_t i = first; count <= PD_MAX_RENAME_CANDIDATES && i < first + count; i++) {
		const struct pd_bytes name =
			renames->news.items[renames->by_checksum.items[i].index].desc.name;
		const size_t score = similarity(pd_unique_stem(name), pd_unique_stem(old));
		if (i == first || score > best_score)
			best = (struct pd_rename){ name, PD_SAME_CHECKSUM, verdict, count };
		else if (score == best_score)
			best = (struct pd_rename){ 0 };
		best_score = PD_MAX(best_score, score);
	}
	return best;
}

struct pd_error *pd_renames_find(struct pd_renames *renames, struct pd_profile_name old,
				 struct pd_rename *ret)
{
	assert(renames->olds);
	*ret = (struct pd_rename){ 0 };
	if (pd_u64map_get(&renames->by_guid, old.guid) != PD_NONE)
		return NULL;
	const uint32_t index = pd_profile_find_name(renames->profile, old.guid);
	const uint64_t checksum = index == PD_NONE ? 0 : renames->olds[index].checksum;
	const uint32_t link = index == PD_NONE ? PD_NONE : renames->olds[index].link;
	if (old.text.size && is_unique(link) && is_unique(renames->news.items[link].link)) {
		*ret = (struct pd_rename){ renames->news.items[link].desc.name, PD_SAME_CHECKSUM,
					   PD_RENAME_CERTAIN, 1 };
		return NULL;
	}

	const uint32_t file =
		pd_u64map_get(&renames->by_suffix, pd_guid(pd_unique_suffix(old.text)));
	if (old.text.size)
		*ret = guess_by_stem(renames, old, checksum);
	ret->verdict = verdict_on_move(renames, file);
	if (ret->verdict != PD_RENAME_CERTAIN) {
		if (!ret->evidence && checksum)
			*ret = guess_by_checksum(renames, old.text, checksum);
		return NULL;
	}
	/* The build need not have this name: clang looks it up before it optimises the function
	 * away. */
	PD_SCOPED(pd_sink) name = { 0 };
	pd_put_bytes(&name, pd_unique_stem(old.text));
	pd_put_bytes(&name, renames->files.items[renames->files.items[file].link].suffix);
	*ret = (struct pd_rename){ pd_arena_copy(&renames->text, pd_sink_bytes(&name)),
				   PD_SAME_STEM, PD_RENAME_CERTAIN, PD_MAX(ret->candidates, 1) };
	return name.error || !ret->name.data ? pd_no_memory() : NULL;
}
