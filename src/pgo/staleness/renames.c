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
 * Where none is certain, the answer is a guess among the functions that have no profile: the one
 * that an unchanged caller calls instead, or one with the same stem, or else the one with the same
 * checksum whose name is most alike.
 */
#include "pgo/staleness/renames.h"

#include <assert.h>

#include "base/bounds.h"
#include "base/numbering.h"
#include "base/sink.h"
#include "binary/probe_sites.h"
#include "lookup/filter.h"
#include "object/names/rust.h"
#include "pgo/staleness/link.h"

struct pd_old_function {
	uint64_t checksum; /* 0 if unknown */
	uint32_t file;	   /* PD_NONE if the name has no suffix */
	uint32_t link;
	bool is_in_use;
	bool has_samples; /* it is more than a call target */
};

struct pd_new_function {
	struct pd_desc desc;
	uint32_t file, link;
};

struct pd_source_file {
	struct pd_bytes suffix;
	uint32_t link;
	uint32_t weak_link; /* by calls to a stem that several files have */
	/* Of an old file's profiled functions and their callers, those that show and deny a move.
	 */
	size_t followed, vanished;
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
	pd_u64map_deinit(&renames->sole_with_checksum);
	pd_rust_hashes_deinit(&renames->rust);
	pd_arena_deinit(&renames->text);
}

const char *pd_rename_evidence_name(enum pd_rename_evidence evidence)
{
	static const char *const names[] = { [PD_SAME_STEM] = "unique-suffix",
					     [PD_SAME_RUST_PATH] = "rust-hash",
					     [PD_SAME_CHECKSUM] = "same-checksum",
					     [PD_SAME_CALL] = "same-call",
					     [PD_ASKED_FOR] = "asked-for" };
	return names[evidence];
}

static const struct {
	const char *name, *why_uncertain;
} verdicts[] = {
	[PD_RENAME_UNCONFIRMED] = { "unconfirmed",
				    "no unchanged function calls it directly in place of the old one" },
	[PD_RENAME_AMBIGUOUS] = { "ambiguous", "the evidence fits other functions too" },
	[PD_RENAME_NOT_MOVED] = { "not-moved", "its source file has not moved as a whole" },
	[PD_RENAME_FILE_ABSENT] = { "not-moved",
				    "too little else of its source file is in the build, which may lack a binary or have it stripped" },
	[PD_RENAME_TRIVIAL] = { "trivial",
				"it has no branch, and all such functions have like checksums" },
	[PD_RENAME_EDITED] = { "edited", "no checksum shows that it is the same code" },
	[PD_RENAME_NEEDS_CALLS] = { "calls-not-compared", "calls were not compared" },
	[PD_RENAME_CERTAIN] = { "certain", "it ends a long chain of renames, so run this again" },
};

const char *pd_rename_verdict_name(enum pd_rename_verdict verdict)
{
	return verdicts[verdict].name;
}

const char *pd_why_rename_is_uncertain(const struct pd_rename *rename)
{
	if (rename->evidence == PD_SAME_STEM && rename->verdict == PD_RENAME_UNCONFIRMED)
		return "no unchanged function and no call shows where its source file went";
	return verdicts[rename->verdict].why_uncertain;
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

/* Only a file that is on one side alone can have moved. */
static bool may_have_moved(const struct pd_renames *renames, uint32_t file)
{
	return file != PD_NONE &&
	       renames->files.items[file].is_old != renames->files.items[file].is_new;
}

static void link_files(struct pd_renames *renames, uint32_t old, uint32_t new, bool is_weak)
{
	if (!may_have_moved(renames, old) || !may_have_moved(renames, new))
		return;
	struct pd_source_file *from = &renames->files.items[old], *to = &renames->files.items[new];
	pd_link_add(is_weak ? &from->weak_link : &from->link, new);
	pd_link_add(is_weak ? &to->weak_link : &to->link, old);
}

static uint64_t stem_key(struct pd_bytes name, uint64_t guid)
{
	const struct pd_bytes stem = pd_unique_stem(name);
	return stem.size == name.size ? guid : pd_guid(stem);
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
		if (!pd_link_add_at(&olds, key, i) || !pd_vec_push(&keys, key))
			return false;
	}
	pd_vec_each(stem, &renames->by_stem) {
		const struct pd_new_function *new = &renames->news.items[stem->index];
		if (may_have_moved(renames, new->file) &&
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

static bool have_one_stem(struct pd_bytes a, struct pd_bytes b)
{
	return pd_bytes_equal(pd_unique_stem(a), pd_unique_stem(b));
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
	if (!have_one_stem(renames->profile->names.items[old].text, to->desc.name))
		return;
	const uint64_t stem = stem_key(to->desc.name, to->desc.guid);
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

/* Writes the name that `old` has if its source file moved. False when memory runs out. */
static bool name_after_move(const struct pd_renames *renames, struct pd_bytes old, uint32_t file,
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
		if (!name_after_move(renames, renames->profile->names.items[i].text, old->file,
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

/*
 * Whether it is certain that the file moved, which takes the two files to link only to each other.
 */
static enum pd_rename_verdict verdict_on_move(const struct pd_renames *renames, uint32_t file)
{
	if (!may_have_moved(renames, file) || !renames->files.items[file].is_old)
		return PD_RENAME_NOT_MOVED;
	const struct pd_source_file *old = &renames->files.items[file];
	if (old->link == PD_NONE)
		return PD_RENAME_UNCONFIRMED;
	if (!pd_link_is_unique(old->link) || renames->files.items[old->link].link != file)
		return PD_RENAME_AMBIGUOUS;
	return old->followed > old->vanished ? PD_RENAME_CERTAIN : PD_RENAME_FILE_ABSENT;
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
		best.is_corroborated = true;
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

/* Why a checksum does not single out a function of the build; PD_RENAME_CERTAIN if it does. */
static enum pd_rename_verdict verdict_on_checksum(const struct pd_renames *renames,
						  uint64_t checksum)
{
	if (pd_checksum_has_one_block(checksum))
		return PD_RENAME_TRIVIAL;
	return pd_link_is_unique(pd_u64map_get(&renames->sole_with_checksum, checksum))
		       ? PD_RENAME_CERTAIN
		       : PD_RENAME_AMBIGUOUS;
}

/*
 * Of several functions with the checksum, it takes the most similar name. It takes none in a tie,
 * or if the names share less than half of the old one.
 */
static struct pd_rename guess_by_checksum(const struct pd_renames *renames, struct pd_bytes old,
					  uint64_t checksum)
{
	const size_t first = pd_vec_count_below(&renames->by_checksum, checksum);
	const size_t count = pd_vec_count_up_to(&renames->by_checksum, checksum) - first;
	struct pd_rename guess = { .evidence = PD_SAME_CHECKSUM,
				   .verdict = verdict_on_checksum(renames, checksum),
				   .candidates = count };
	guess.is_likely = guess.verdict == PD_RENAME_CERTAIN;
	if (guess.is_likely)
		guess.verdict =
			renames->has_compared_calls ? PD_RENAME_UNCONFIRMED : PD_RENAME_NEEDS_CALLS;
	size_t best_score = 0;
	old = pd_unique_stem(old);
	for (size_t i = first; count <= PD_MAX_RENAME_CANDIDATES && i < first + count; i++) {
		const struct pd_bytes name =
			renames->news.items[renames->by_checksum.items[i].index].desc.name;
		const size_t score = similarity(pd_unique_stem(name), old);
		if (i == first || score >= best_score)
			guess.name =
				i == first || score > best_score ? name : (struct pd_bytes){ 0 };
		best_score = PD_MAX(best_score, score);
	}
	return guess.name.size && (count == 1 || 2 * best_score >= old.size)
		       ? guess
		       : (struct pd_rename){ 0 };
}

/* `old` is linked to one function, which unchanged callers call in its place. */
static struct pd_rename rename_by_call(const struct pd_renames *renames,
				       const struct pd_old_function *old)
{
	const struct pd_new_function *new = &renames->news.items[old->link];
	const bool is_same = old->checksum && old->checksum == new->desc.checksum;
	return (struct pd_rename){
		.name = new->desc.name,
		.evidence = is_same ? PD_SAME_CHECKSUM : PD_SAME_CALL,
		.verdict = !is_same ? PD_RENAME_EDITED
			   : pd_link_is_unique(new->link)
				   ? verdict_on_checksum(renames, old->checksum)
				   : PD_RENAME_AMBIGUOUS,
		.candidates = 1,
		.is_corroborated = true,
	};
}

/* The build need not have this name: clang looks it up before it optimises the function away. */
static struct pd_error *name_in_moved_file(struct pd_renames *renames, struct pd_bytes old,
					   uint32_t file, struct pd_rename *ret)
{
	PD_SCOPED(pd_sink) name = { 0 };
	if (!name_after_move(renames, old, file, &name))
		return pd_no_memory();
	ret->name = pd_arena_copy(&renames->text, pd_sink_bytes(&name));
	ret->evidence = PD_SAME_STEM;
	ret->candidates = PD_MAX(ret->candidates, 1);
	return ret->name.data ? NULL : pd_no_memory();
}

static struct pd_rename rename_by_rust_path(const struct pd_renames *renames,
					    struct pd_rehashed new)
{
	return (struct pd_rename){
		.name = new.name,
		.evidence = PD_SAME_RUST_PATH,
		.verdict = new.is_certain		 ? PD_RENAME_CERTAIN
			   : new.is_edited		 ? PD_RENAME_EDITED
			   : renames->has_compared_calls ? PD_RENAME_AMBIGUOUS
							 : PD_RENAME_NEEDS_CALLS,
		.candidates = new.candidates,
		.is_corroborated = true,
		.is_likely = true,
	};
}

struct pd_error *pd_renames_find(struct pd_renames *renames, struct pd_profile_name name,
				 struct pd_rename *ret)
{
	static const struct pd_old_function only_in_symbol_list = { .link = PD_NONE };
	assert(renames->olds);
	*ret = (struct pd_rename){ 0 };
	if (pd_renames_position(renames, name.guid) != PD_NONE)
		return NULL;
	struct pd_rehashed rehashed;
	PD_TRY(pd_rust_hashes_find(&renames->rust, name, &rehashed));
	if (rehashed.name.size) {
		*ret = rename_by_rust_path(renames, rehashed);
		return NULL;
	}
	const uint32_t index = pd_profile_find_name(renames->profile, name.guid);
	const struct pd_old_function *old =
		index == PD_NONE ? &only_in_symbol_list : &renames->olds[index];
	const struct pd_rename called = pd_link_is_unique(old->link) ? rename_by_call(renames, old)
								     : (struct pd_rename){ 0 };
	const struct pd_bytes suffix = pd_unique_suffix(name.text);
	const uint32_t file =
		suffix.size ? pd_u64map_get(&renames->by_suffix, pd_guid(suffix)) : PD_NONE;
	if (name.text.size)
		*ret = guess_by_stem(renames, name, old->checksum);
	ret->verdict = verdict_on_move(renames, file);

	const bool has_other_stem = called.evidence && !have_one_stem(name.text, called.name);
	if (called.verdict == PD_RENAME_CERTAIN || (has_other_stem && !ret->evidence))
		*ret = called;
	else if (ret->verdict == PD_RENAME_CERTAIN)
		PD_TRY(name_in_moved_file(renames, name.text, file, ret));
	else if (called.evidence && !has_other_stem)
		ret->name = called.name;
	else if (!ret->evidence && old->checksum)
		*ret = guess_by_checksum(renames, name.text, old->checksum);
	if (ret->evidence && have_one_stem(name.text, ret->name))
		ret->evidence = PD_SAME_STEM;
	ret->is_likely |= ret->is_corroborated;
	return NULL;
}
