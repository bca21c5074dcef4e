/*
 * The pre-inliner, which makes the same decisions as llvm-profgen's. It takes functions callers
 * first. For each, it goes through the calls from the hottest down, and marks those that are small
 * enough for how hot they are, until the function has grown to its limit. The calls of a marked
 * callee become candidates in turn. A context that stays unmarked is merged into its function's own
 * record, so its calls are considered again when that function's turn comes:
 *
 *   [main:1 @ f]   hot and small   marked: the compiler inlines it
 *   [main:2 @ g]   cold            merged into [g]
 */
#include "pgo/profile/preinline.h"

#include "base/sort.h"
#include "pgo/profile/rewrite.h"
#include "pgo/profile/top_down.h"

/* A function may grow to GROWTH times its size, within these bounds. All are LLVM's defaults. */
#define GROWTH 12
#define MIN_BYTES 100
#define MAX_BYTES 50000

/*
 * The size limit of a callee is multiplied by these if the call is among the hottest, and if it was
 * inlined in the sampled binary.
 */
#define HOTTEST_FACTOR 100
#define INLINED_BEFORE_FACTOR 100

struct candidate {
	uint64_t calls, size, guid;
	uint32_t frame;
};

struct inliner {
	struct pd_profile *profile;
	const struct pd_profile *sizes;
	struct pd_inline_rules rules;
	PD_VEC(struct pd_keyed) by_name; /* the contexts by their last name, and then by length */
	uint32_t *merged_into;		 /* see pd_profile_promote */
	uint32_t fallback_size;		 /* the first root of `sizes`, or PD_NONE */
	uint32_t *first_sizes;		 /* for each frame of `sizes`, its first child or PD_NONE */
	PD_VEC(struct candidate) heap;
	struct pd_frame_list scratch;
};

static void inliner_deinit(struct inliner *inliner)
{
	pd_vec_free(&inliner->by_name);
	free(inliner->merged_into);
	free(inliner->first_sizes);
	pd_vec_free(&inliner->heap);
	pd_vec_free(&inliner->scratch);
}

/* Finds each frame's first child in LLVM's order. False when memory runs out. */
static bool list_first_children(struct inliner *inliner)
{
	const struct pd_profile *sizes = inliner->sizes;
	inliner->first_sizes = pd_alloc_array(sizes->frames.count, sizeof(*inliner->first_sizes));
	for (uint32_t frame = 0; inliner->first_sizes && frame < sizes->frames.count; frame++) {
		uint32_t first = pd_profile_first_child(sizes, frame);
		for (uint32_t at = first; at != PD_NONE; at = pd_profile_next_sibling(sizes, at)) {
			if (pd_profile_call_hash(sizes, at) < pd_profile_call_hash(sizes, first))
				first = at;
		}
		inliner->first_sizes[frame] = first;
	}
	return inliner->first_sizes;
}

/*
 * The size in bytes of the function of a context. `sizes` is a trie from each function out through
 * the callers that it is inlined into, and the longest match with the context wins; failing that,
 * any copy does. For a function without code, llvm-profgen takes the first in its table, so this
 * does too, to reach the same decisions.
 */
static uint64_t size_of(const struct inliner *inliner, uint32_t frame)
{
	const struct pd_profile *profile = inliner->profile, *sizes = inliner->sizes;
	uint32_t last = PD_NONE, known = PD_NONE;
	for (uint32_t site = PD_NONE; frame != PD_NONE;
	     frame = profile->frames.items[frame].parent) {
		const uint32_t name =
			pd_profile_find_name(sizes, pd_profile_name_of(profile, frame)->guid);
		const uint32_t copy =
			last == PD_NONE
				? pd_profile_find_root(sizes, name)
				: pd_profile_find_child(sizes, last,
							profile->sites.items[site].location, name);
		if (copy == PD_NONE)
			break;
		last = copy;
		known = sizes->frames.items[copy].is_listed ? copy : known;
		site = profile->frames.items[frame].site;
	}
	if (last == PD_NONE && (last = inliner->fallback_size) != PD_NONE &&
	    sizes->frames.items[last].is_listed)
		known = last;
	while (known == PD_NONE && last != PD_NONE &&
	       (last = inliner->first_sizes[last]) != PD_NONE)
		known = sizes->frames.items[last].is_listed ? last : PD_NONE;
	return known == PD_NONE ? 0 : sizes->frames.items[known].total;
}

/* What costs nothing goes first, then the hottest, then the smallest. */
static bool goes_later(const struct candidate *a, const struct candidate *b)
{
	if (!a->size != !b->size)
		return !b->size;
	if (a->calls != b->calls)
		return a->calls < b->calls;
	return a->size != b->size ? a->size > b->size : a->guid < b->guid;
}

static void sift_up(struct candidate *heap, size_t hole, struct candidate candidate)
{
	for (; hole && goes_later(&heap[(hole - 1) / 2], &candidate); hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	heap[hole] = candidate;
}

/*
 * Takes the best candidate off the heap. The steps are those of std::priority_queue, so that ties
 * come out in the same order as in llvm-profgen.
 */
static struct candidate take_best(struct inliner *inliner)
{
	struct candidate *heap = inliner->heap.items;
	const struct candidate best = heap[0];
	const size_t count = --inliner->heap.count;
	size_t hole = 0;
	for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
		child += child + 1 < count && !goes_later(&heap[child + 1], &heap[child]);
		heap[hole] = heap[child];
	}
	sift_up(heap, hole, heap[count]);
	return best;
}

static bool push_callees(struct inliner *inliner, uint32_t caller)
{
	const struct pd_profile *profile = inliner->profile;
	inliner->scratch.count = 0;
	if (!pd_profile_children(profile, caller, &inliner->scratch) ||
	    !pd_vec_reserve(&inliner->heap, inliner->scratch.count))
		return false;
	pd_vec_each(frame, &inliner->scratch) {
		if (profile->frames.items[*frame].is_listed)
			sift_up(inliner->heap.items, inliner->heap.count++,
				(struct candidate){
					pd_context_calls(profile, *frame), size_of(inliner, *frame),
					pd_profile_name_of(profile, *frame)->guid, *frame });
	}
	return true;
}

static bool is_worth_inlining(const struct inliner *inliner, const struct candidate *candidate)
{
	const struct pd_inline_rules *rules = &inliner->rules;
	if (candidate->calls <= rules->cold)
		return false;
	const double heat = candidate->calls >= rules->hottest
				    ? 1
				    : (double)(candidate->calls - rules->cold) /
					      (double)(rules->hottest - rules->cold);
	const uint64_t bytes = (uint64_t)((double)rules->hot_bytes * heat * HOTTEST_FACTOR) + 1;
	const bool was_inlined = inliner->profile->frames.items[candidate->frame].attributes &
				 PD_PROFILE_WAS_INLINED;
	return candidate->size < bytes * (was_inlined ? INLINED_BEFORE_FACTOR : 1);
}

/* Merges the function's contexts that no caller inlined into its own record. */
static struct pd_error *gather_contexts(struct inliner *inliner, uint32_t name)
{
	const size_t end = pd_vec_count_up_to(&inliner->by_name, name);
	for (size_t i = pd_vec_count_below(&inliner->by_name, name); i < end; i++) {
		uint32_t number = inliner->by_name.items[i].index;
		while (inliner->merged_into[number] != PD_NONE)
			number = inliner->merged_into[number];
		const struct pd_profile_frame *frame = &inliner->profile->frames.items[number];
		if (frame->is_listed && frame->parent != PD_NONE &&
		    !(frame->attributes & PD_PROFILE_SHOULD_INLINE))
			PD_TRY(pd_profile_promote(inliner->profile, number, inliner->merged_into));
	}
	return NULL;
}

static struct pd_error *inline_into(struct inliner *inliner, uint32_t name)
{
	struct pd_profile *profile = inliner->profile;
	PD_TRY(gather_contexts(inliner, name));
	const uint32_t root = pd_profile_find_root(profile, name);
	if (root == PD_NONE || !profile->frames.items[root].is_listed)
		return NULL;
	uint64_t size = size_of(inliner, root);
	const uint64_t limit = PD_MAX(PD_MIN(size * GROWTH, MAX_BYTES), MIN_BYTES);
	inliner->heap.count = 0;
	bool succeeded = push_callees(inliner, root);
	while (succeeded && inliner->heap.count && size < limit) {
		const struct candidate candidate = take_best(inliner);
		if (!is_worth_inlining(inliner, &candidate))
			continue;
		profile->frames.items[candidate.frame].attributes |= PD_PROFILE_SHOULD_INLINE;
		size += candidate.size;
		succeeded = push_callees(inliner, candidate.frame);
	}
	return succeeded ? NULL : pd_no_memory();
}

static bool list_contexts(struct inliner *inliner)
{
	const struct pd_profile *profile = inliner->profile;
	struct pd_frame_list *queue = &inliner->scratch;
	if (!pd_profile_children(profile, PD_NONE, queue))
		return false;
	for (size_t i = 0; i < queue->count; i++) {
		const uint32_t number = queue->items[i];
		const struct pd_profile_frame *frame = &profile->frames.items[number];
		if (!pd_profile_children(profile, number, queue) ||
		    (frame->is_listed &&
		     !pd_vec_push(&inliner->by_name, (struct pd_keyed){ frame->name, number })))
			return false;
	}
	inliner->merged_into = pd_alloc_array(profile->frames.count, sizeof(*inliner->merged_into));
	if (inliner->merged_into)
		memset(inliner->merged_into, 0xff,
		       profile->frames.count * sizeof(*inliner->merged_into));
	return inliner->merged_into && pd_vec_sort_by_key(&inliner->by_name);
}

struct pd_error *pd_preinline(struct pd_profile *profile, const struct pd_profile *sizes,
			      struct pd_inline_rules rules)
{
	PD_SCOPED(inliner) inliner = { .profile = profile, .sizes = sizes, .rules = rules };
	PD_FREE_VEC struct pd_frame_list order = { 0 };
	if (!list_first_children(&inliner) ||
	    !pd_profile_children(sizes, PD_NONE, &inliner.scratch))
		return pd_no_memory();
	inliner.fallback_size = inliner.scratch.count ? inliner.scratch.items[0] : PD_NONE;
	inliner.scratch.count = 0;
	PD_TRY(pd_profile_compact(profile));
	if (!pd_top_down_order(profile, rules.cold, &order) || !list_contexts(&inliner))
		return pd_no_memory();
	pd_vec_each(name, &order)
		PD_TRY(inline_into(&inliner, *name));
	profile->flags.is_preinlined = true;
	return pd_profile_compact(profile);
}
