/*
 * Decides what became of one function, from the links that rename_evidence.c has gathered. That
 * file also says when a rename is certain.
 *
 * Where none is certain, the answer is a guess among the functions that have no profile: the one
 * that an unchanged caller calls instead, or one with the same stem, or else the one with the same
 * checksum whose name is most alike.
 */
#include <assert.h>

#include "base/bounds.h"
#include "pgo/staleness/rename_evidence.h"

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

/*
 * Whether it is certain that the file moved, which takes the two files to link only to each other.
 */
static enum pd_rename_verdict verdict_on_move(const struct pd_renames *renames, uint32_t file)
{
	if (!pd_may_have_moved(renames, file) || !renames->files.items[file].is_old)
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
	const uint64_t key = pd_stem_key(name.text, name.guid);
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
	if (!pd_name_after_move(renames, old, file, &name))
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

	const bool has_other_stem = called.evidence && !pd_have_one_stem(name.text, called.name);
	if (called.verdict == PD_RENAME_CERTAIN || (has_other_stem && !ret->evidence))
		*ret = called;
	else if (ret->verdict == PD_RENAME_CERTAIN)
		PD_TRY(name_in_moved_file(renames, name.text, file, ret));
	else if (called.evidence && !has_other_stem)
		ret->name = called.name;
	else if (!ret->evidence && old->checksum)
		*ret = guess_by_checksum(renames, name.text, old->checksum);
	if (ret->evidence && pd_have_one_stem(name.text, ret->name))
		ret->evidence = PD_SAME_STEM;
	ret->is_likely |= ret->is_corroborated;
	return NULL;
}
