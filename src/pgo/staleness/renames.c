#include "pgo/staleness/renames.h"

#include "base/bounds.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"

void pd_renames_deinit(struct pd_renames *renames)
{
	pd_vec_free(&renames->list);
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

struct pd_error *pd_renames_add(struct pd_renames *renames, struct pd_named_function function,
				bool copy)
{
	if (!function.name.size)
		return NULL;
	if (copy)
		function.name = pd_arena_copy(&renames->text, function.name);
	return function.name.data && pd_vec_push(&renames->list, function) ? NULL : pd_no_memory();
}

struct pd_error *pd_renames_index(struct pd_renames *renames)
{
	for (uint32_t i = 0; i < renames->list.count; i++) {
		const struct pd_named_function *function = &renames->list.items[i];
		if (!pd_vec_push(&renames->by_stem,
				 (struct pd_keyed){ pd_guid(pd_unique_stem(function->name)), i }) ||
		    !pd_vec_push(&renames->by_checksum, (struct pd_keyed){ function->checksum, i }))
			return pd_no_memory();
	}
	return pd_vec_sort_by_key(&renames->by_stem) && pd_vec_sort_by_key(&renames->by_checksum)
		       ? NULL
		       : pd_no_memory();
}

/** How many bytes the names share at their start and their end. */
static size_t likeness(struct pd_bytes a, struct pd_bytes b)
{
	const size_t shorter = PD_MIN(a.size, b.size);
	size_t start = 0, end = 0;
	while (start < shorter && a.data[start] == b.data[start])
		start++;
	while (start + end < shorter && a.data[a.size - 1 - end] == b.data[b.size - 1 - end])
		end++;
	return start + end;
}

static struct pd_rename by_stem(const struct pd_renames *renames, struct pd_named_function lost)
{
	const uint64_t key = pd_guid(pd_unique_stem(lost.name));
	const size_t first = pd_vec_count_below(&renames->by_stem, key);
	const size_t count = pd_vec_count_up_to(&renames->by_stem, key) - first;
	struct pd_rename best = { 0 };
	for (size_t i = first; i < first + PD_MIN(count, PD_MAX_RENAME_CANDIDATES); i++) {
		const struct pd_named_function *function =
			&renames->list.items[renames->by_stem.items[i].index];
		if (i == first || function->checksum == lost.checksum)
			best = (struct pd_rename){ function->name, PD_SAME_STEM, count };
	}
	return best;
}

/* Of several, the one whose name is most alike; none if that is a tie. */
static struct pd_rename by_checksum(const struct pd_renames *renames, struct pd_named_function lost)
{
	const size_t first = pd_vec_count_below(&renames->by_checksum, lost.checksum);
	const size_t count = pd_vec_count_up_to(&renames->by_checksum, lost.checksum) - first;
	struct pd_rename best = { 0 };
	size_t best_likeness = 0;
	for (size_t i = first; count <= PD_MAX_RENAME_CANDIDATES && i < first + count; i++) {
		const struct pd_bytes name =
			renames->list.items[renames->by_checksum.items[i].index].name;
		const size_t score = likeness(pd_unique_stem(name), pd_unique_stem(lost.name));
		if (i == first || score > best_likeness)
			best = (struct pd_rename){ name, PD_SAME_CHECKSUM, count };
		else if (score == best_likeness)
			best = (struct pd_rename){ 0 };
		best_likeness = PD_MAX(best_likeness, score);
	}
	return best;
}

struct pd_rename pd_renames_find(const struct pd_renames *renames, struct pd_named_function lost)
{
	struct pd_rename found = { 0 };
	if (lost.name.size)
		found = by_stem(renames, lost);
	return found.evidence || !lost.checksum ? found : by_checksum(renames, lost);
}
