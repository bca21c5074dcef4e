#include "verify/diff/diff.h"

#include "base/parallel.h"
#include "object/elf/producer.h"
#include "stats/lto.h"

const char *pd_change_name(enum pd_function_change_kind kind)
{
	static const char *const names[PD_CHANGE_KINDS] = { "added", "removed", "checksum",
							    "code" };
	return names[kind];
}

void pd_build_deinit(struct pd_build *build)
{
	pd_inventory_deinit(&build->inventory);
	pd_stat_sums_deinit(&build->sums);
	*build = (struct pd_build){ .binary = build->binary };
}

void pd_diff_deinit(struct pd_diff *diff)
{
	pd_vec_free(&diff->changes);
	pd_vec_free(&diff->inlinings);
}

static struct pd_error *open_build(struct pd_build *build)
{
	struct pd_binary *binary = build->binary;
	pd_build_deinit(build);
	PD_TRY(pd_inventory_open(&build->inventory, binary));
	if (!pd_binary_holder(binary, PD_STATS_SECTION))
		return NULL;
	const struct pd_stats *stats;
	PD_TRY(pd_binary_stats(binary, &stats));
	PD_TRY(pd_require_counted_once(stats, pd_binary_elf(binary)->path));
	return pd_stat_sums_add(&build->sums, stats, 0, stats->modules.count);
}

static struct pd_error *take_inventory(void *context, uint32_t worker, size_t index)
{
	(void)worker;
	struct pd_build *const *builds = context;
	struct pd_build *build = builds[index];
	if (!build->is_loaded)
		PD_TRY(pd_inventory_take(&build->inventory));
	build->is_loaded = true;
	return NULL;
}

static struct pd_error *load(struct pd_build *old, struct pd_build *new)
{
	struct pd_build *builds[] = { old, new };
	for (size_t i = 0; i < PD_COUNT(builds); i++) {
		if (!builds[i]->is_loaded)
			PD_TRY(open_build(builds[i]));
	}
	PD_AUTO(pd_error) *error = pd_parallel_for(pd_binary_options(new->binary)->jobs,
						   PD_COUNT(builds), take_inventory, builds);
	/*
	 * To explain damage, read the file again with the full reader, whose errors name the
	 * remedy.
	 */
	const struct pd_probes *probes;
	if (error && pd_error_kind(error) == PD_ERROR_MALFORMED)
		PD_TRY(pd_binary_probes(old->is_loaded ? new->binary : old->binary, &probes));
	return PD_TAKE(error);
}

/*
 * How a compiler numbers a function's probes: all blocks and then all calls, or both as they come.
 */
enum numbering {
	BLOCKS_FIRST = 1,
	INTERLEAVED = 2
};

/** The numberings of the compilers that .comment names, as bits. */
static unsigned stated_numberings(struct pd_binary *binary)
{
	const struct pd_producer producer = pd_producer_of(pd_binary_elf(binary));
	const bool has_old = pd_some_clang_lacks(&producer, PD_CLANG_INTERLEAVED_CALLS);
	return (has_old ? BLOCKS_FIRST : 0u) |
	       (pd_some_clang_has(&producer, PD_CLANG_INTERLEAVED_CALLS) ? INTERLEAVED : 0u);
}

/** Whether `b` never numbers a call before a block, not even in a function where `a` does. */
static bool only_first_interleaves(const struct pd_inventory *a, const struct pd_inventory *b)
{
	bool differs_somewhere = false;
	pd_vec_each(function, &b->functions) {
		if (function->has_call_before_block)
			return false;
		if (!differs_somewhere && function->has_calls_and_blocks) {
			const struct pd_function_summary *other =
				pd_inventory_find(a, function->guid);
			differs_somewhere = other && other->has_call_before_block;
		}
	}
	return differs_somewhere;
}

/* It goes by .comment where that is decisive, and by the probes themselves where it is not. */
static bool numbering_differs(const struct pd_build *old, const struct pd_build *new)
{
	const unsigned a = stated_numberings(old->binary), b = stated_numberings(new->binary);
	if (a && b && (a | b) != (BLOCKS_FIRST | INTERLEAVED))
		return false;
	if (a && b && !(a & b))
		return true;
	return only_first_interleaves(&old->inventory, &new->inventory) ||
	       only_first_interleaves(&new->inventory, &old->inventory);
}

struct inlinee_counter {
	struct pd_diff *diff;
	struct pd_u64map by_guid;
	bool is_new, out_of_memory;
};

static void count_inlinee(void *context, uint64_t guid)
{
	struct inlinee_counter *counter = context;
	struct pd_diff *diff = counter->diff;
	uint32_t *slot = pd_u64map_at(&counter->by_guid, guid);
	if (slot && *slot == PD_NONE &&
	    pd_vec_push(&diff->inlinings, (struct pd_inlining_change){ .guid = guid }))
		*slot = (uint32_t)diff->inlinings.count - 1;
	if (!slot || *slot == PD_NONE)
		counter->out_of_memory = true;
	else if (counter->is_new)
		diff->inlinings.items[*slot].new_copies++;
	else
		diff->inlinings.items[*slot].old_copies++;
}

/* Lists the functions whose number of inlined copies in the changed function differs. */
static struct pd_error *compare_inlining(struct pd_diff *diff, struct pd_function_change *change)
{
	const struct pd_inventory *old = &diff->old->inventory, *new = &diff->new->inventory;
	change->first_inlining = diff->inlinings.count;
	struct inlinee_counter counter = { .diff = diff };
	pd_inventory_each_inlinee(old, change->old, count_inlinee, &counter);
	counter.is_new = true;
	pd_inventory_each_inlinee(new, change->new, count_inlinee, &counter);
	pd_u64map_deinit(&counter.by_guid);

	for (size_t i = change->first_inlining; i < diff->inlinings.count; i++) {
		struct pd_inlining_change inlinee = diff->inlinings.items[i];
		if (inlinee.old_copies == inlinee.new_copies)
			continue;
		const struct pd_function_summary *summary =
			pd_inventory_find(inlinee.new_copies ? new : old, inlinee.guid);
		if (summary)
			inlinee.name = summary->name;
		diff->inlinings.items[change->first_inlining + change->inlinings++] = inlinee;
	}
	diff->inlinings.count = change->first_inlining + change->inlinings;
	return counter.out_of_memory ? pd_no_memory() : NULL;
}

static struct pd_error *compare(struct pd_diff *diff, const struct pd_function_summary *old,
				const struct pd_function_summary *new)
{
	struct pd_function_change change = { .old = old, .new = new };
	if (!old || !new)
		change.kind = new ? PD_ADDED : PD_REMOVED;
	else if (old->is_described && new->is_described && old->checksums != new->checksums)
		change.kind = PD_CHECKSUM_CHANGED;
	else if (old->probes != new->probes || old->shape != new->shape)
		change.kind = PD_CODE_CHANGED;
	else
		return NULL;
	if (old && new && old->shape != new->shape)
		PD_TRY(compare_inlining(diff, &change));
	diff->counts[change.kind]++;
	return pd_vec_push(&diff->changes, change) ? NULL : pd_no_memory();
}

static int by_kind_and_name(const void *left, const void *right)
{
	const struct pd_function_change *a = left, *b = right;
	if (a->kind != b->kind)
		return PD_COMPARE(a->kind, b->kind);
	const struct pd_function_summary *first = pd_change_subject(a),
					 *second = pd_change_subject(b);
	const int order = pd_bytes_compare(first->name, second->name);
	return order ? order : PD_COMPARE(first->guid, second->guid);
}

struct pd_error *pd_diff_builds(struct pd_build *old, struct pd_build *new,
				const struct pd_filter *filter, struct pd_diff *ret)
{
	*ret = (struct pd_diff){ .old = old, .new = new };
	PD_TRY(load(old, new));
	ret->numbering_differs = numbering_differs(old, new);
	pd_vec_each(function, &new->inventory.functions) {
		if (pd_filter_has(filter, function->guid))
			PD_TRY(compare(ret, pd_inventory_find(&old->inventory, function->guid),
				       function));
	}
	pd_vec_each(function, &old->inventory.functions) {
		if (pd_filter_has(filter, function->guid) &&
		    !pd_inventory_find(&new->inventory, function->guid))
			PD_TRY(compare(ret, function, NULL));
	}
	pd_vec_sort(&ret->changes, by_kind_and_name);
	return NULL;
}
