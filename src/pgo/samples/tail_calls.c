/*
 * If main calls a, and a ends by jumping to b, then a stack sampled in b shows main's call and
 * nothing of a. The compiler will look for b's counts under main -> a -> b, so the frame has to be
 * put back.
 *
 * The sampled calls and the jumps between functions form a graph. Where a context's last call was
 * never seen to enter the function that ran, we walk from that call through the jumps. At a fork, a
 * backward search from the function shows which edges can still reach it. The chain is used only if
 * there is exactly one such edge at each step. Failing that, a context that would show a call which
 * never happened is cut off.
 */
#include "pgo/samples/tail_calls.h"

#include "base/bounds.h"
#include "pgo/samples/executed.h"

/* A sampled call or tail call. Functions are numbered as they are met. */
struct edge {
	uint64_t key; /* what its list is sorted by */
	uint64_t address;
	uint32_t from, to;
};

struct edges {
	struct edge *items;
	size_t count, capacity;
};

struct inferrer {
	struct pd_samples *samples;
	bool only_indirect;
	struct pd_u64map functions; /* from a function's GUID to its number */
	struct pd_u64map seen;	    /* the edges, as pairs of an offset and the function entered */
	struct pd_u64map links;	    /* the edges, as pairs of the functions left and entered */
	struct edges calls;	    /* by address */
	struct edges jumps, jumps_into; /* by the function that they leave, and that they enter */
	/*
	 * Per function, the number of the last walk that visited it, and of the last backward
	 * search that found it to reach the goal. Numbering them saves clearing the arrays.
	 */
	uint32_t *visited_in, *reaches_goal_in;
	uint32_t search;	  /* the last number given to a walk or a search */
	PD_VEC(uint32_t) pending; /* the functions that a search has yet to expand */
	PD_VEC(uint64_t) chain;	  /* the addresses of the jumps that the walk took */
	uint64_t work_left;

	PD_VEC(struct pd_context) contexts; /* which replace those of the samples */
	struct pd_u64map by_call;   /* from a parent and a call to the context that they make */
	struct pd_u64map by_callee; /* from a context and a function to the completed context */
	bool out_of_memory;
};

static void inferrer_deinit(struct inferrer *inferrer)
{
	pd_u64map_deinit(&inferrer->functions);
	pd_u64map_deinit(&inferrer->seen);
	pd_u64map_deinit(&inferrer->links);
	pd_vec_free(&inferrer->calls);
	pd_vec_free(&inferrer->jumps);
	pd_vec_free(&inferrer->jumps_into);
	free(inferrer->visited_in);
	free(inferrer->reaches_goal_in);
	pd_vec_free(&inferrer->pending);
	pd_vec_free(&inferrer->chain);
	pd_vec_free(&inferrer->contexts);
	pd_u64map_deinit(&inferrer->by_call);
	pd_u64map_deinit(&inferrer->by_callee);
}

static uint64_t family_at(const struct inferrer *inferrer, uint64_t address)
{
	const struct pd_code_region *region = pd_region_at(&inferrer->samples->code.map, address);
	return region && region->symbol ? pd_symbol_family(region->symbol) : 0;
}

/* Adds the branch to the graph if it is a call, or a jump into another function, and is new. */
static bool add_edge(struct inferrer *inferrer, const struct pd_count *branch)
{
	struct pd_instructions *code = &inferrer->samples->code;
	const uint32_t offset = pd_offset_of_address(code, branch->from);
	const enum pd_instruction_kind kind = pd_kind_at(code, offset);
	if (!pd_is_call(kind) && kind != PD_INSN_JUMP && kind != PD_INSN_INDIRECT_JUMP)
		return true;
	const uint64_t from = family_at(inferrer, branch->from),
		       to = family_at(inferrer, branch->to);
	if (!from || !to || (from == to && !pd_is_call(kind)))
		return true;
	struct edge edge = { branch->from, branch->from,
			     pd_u64map_number(&inferrer->functions, from),
			     pd_u64map_number(&inferrer->functions, to) };
	const size_t known = inferrer->seen.count;
	if (edge.from == PD_NONE || edge.to == PD_NONE ||
	    pd_u64map_number(&inferrer->links, pd_pair(edge.from, edge.to)) == PD_NONE ||
	    pd_u64map_number(&inferrer->seen, pd_pair(offset, edge.to)) == PD_NONE)
		return false;
	if (inferrer->seen.count == known)
		return true;
	if (pd_is_call(kind))
		return pd_vec_push(&inferrer->calls, edge);
	struct edge reversed = edge;
	edge.key = edge.from;
	reversed.key = edge.to;
	return pd_vec_push(&inferrer->jumps, edge) && pd_vec_push(&inferrer->jumps_into, reversed);
}

static struct pd_slice edges_at(const struct edges *edges, uint64_t key)
{
	return (struct pd_slice){ pd_vec_count_below(edges, key), pd_vec_count_up_to(edges, key) };
}

/* Marks the functions from which jumps lead to `goal` without passing one of the chain so far. */
static void mark_reaching(struct inferrer *inferrer, uint32_t goal, uint32_t chain, uint32_t mark)
{
	inferrer->reaches_goal_in[goal] = mark;
	inferrer->pending.items[0] = goal;
	for (size_t count = 1; count && inferrer->work_left;) {
		const struct pd_slice into =
			edges_at(&inferrer->jumps_into, inferrer->pending.items[--count]);
		inferrer->work_left -= PD_MIN(into.end - into.first + 1, inferrer->work_left);
		for (size_t i = into.first; i < into.end; i++) {
			const uint32_t from = inferrer->jumps_into.items[i].from;
			if (inferrer->reaches_goal_in[from] != mark &&
			    inferrer->visited_in[from] != chain) {
				inferrer->reaches_goal_in[from] = mark;
				inferrer->pending.items[count++] = from;
			}
		}
	}
}

/* Of the edges with this key, the only one that can lead to `goal`. NULL if none or several can. */
static const struct edge *only_way(struct inferrer *inferrer, const struct edges *edges,
				   uint64_t key, uint32_t goal, uint32_t chain)
{
	const struct pd_slice ways = edges_at(edges, key);
	if (ways.end - ways.first == 1)
		return &edges->items[ways.first];
	const uint32_t mark = ++inferrer->search;
	mark_reaching(inferrer, goal, chain, mark);
	const struct edge *found = NULL;
	for (size_t i = ways.first; i < ways.end; i++) {
		if (inferrer->reaches_goal_in[edges->items[i].to] != mark)
			continue;
		if (found)
			return NULL;
		found = &edges->items[i];
	}
	return found;
}

/*
 * Sets inferrer->chain to the jumps that led from `call` to `goal`, or empties it if that is not
 * certain.
 */
static void find_chain(struct inferrer *inferrer, uint64_t call, uint32_t goal)
{
	const uint32_t chain = ++inferrer->search;
	const struct edge *edge = only_way(inferrer, &inferrer->calls, call, goal, chain);
	while (edge && edge->to != goal && inferrer->visited_in[edge->to] != chain &&
	       inferrer->work_left) {
		inferrer->work_left--;
		inferrer->visited_in[edge->to] = chain;
		edge = only_way(inferrer, &inferrer->jumps, edge->to, goal, chain);
		if (edge)
			inferrer->chain.items[inferrer->chain.count++] = edge->address;
	}
	if (!edge || edge->to != goal || !inferrer->work_left)
		inferrer->chain.count = 0;
}

/* The new context that is `parent` followed by `call`. Context 0, the empty one, has no key. */
static uint32_t extend(struct inferrer *inferrer, uint32_t parent, uint64_t call)
{
	const uint32_t offset = pd_offset_of_address(&inferrer->samples->code, call);
	const uint32_t number = pd_u64map_number(&inferrer->by_call, pd_pair(parent, offset));
	inferrer->out_of_memory |=
		number == PD_NONE ||
		(number + 1 == inferrer->contexts.count &&
		 !pd_vec_push(&inferrer->contexts, (struct pd_context){ call, parent }));
	return inferrer->out_of_memory ? 0 : number + 1;
}

/*
 * Whether a call is known not to have entered the function at `address`, given that no branch shows
 * that it did. The branches can miss a call, so an indirect one is ruled out only if a known target
 * of it leads on to the function.
 */
static bool leads_elsewhere(struct inferrer *inferrer, uint64_t call, uint64_t address,
			    uint32_t goal)
{
	const struct pd_callee callee = pd_callee_at(&inferrer->samples->code, call);
	if (callee.symbol)
		return family_at(inferrer, callee.symbol->address) != family_at(inferrer, address);
	const struct pd_slice ways = edges_at(&inferrer->calls, call);
	for (size_t i = ways.first; i < ways.end && inferrer->work_left; i++) {
		inferrer->work_left--;
		if (pd_u64map_get(&inferrer->links, pd_pair(inferrer->calls.items[i].to, goal)) !=
		    PD_NONE)
			return true;
	}
	return callee.name.size || !inferrer->work_left;
}

/*
 * `context`, extended by the tail calls that lead from its last call to the code at `address`; or
 * the empty context, if that call leads elsewhere.
 */
static uint32_t complete(struct inferrer *inferrer, uint32_t context, uint64_t address)
{
	const uint64_t call = inferrer->contexts.items[context].call;
	const uint64_t family = call == PD_EXTERNAL ? 0 : family_at(inferrer, address);
	if (!family)
		return context;
	const uint32_t goal = pd_u64map_get(&inferrer->functions, family);
	uint32_t unnumbered = PD_NONE;
	uint32_t *known = goal == PD_NONE
				  ? &unnumbered
				  : pd_u64map_at(&inferrer->by_callee, pd_pair(context, goal));
	inferrer->out_of_memory |= !known;
	if (!known || *known != PD_NONE)
		return known ? *known : context;
	const uint32_t offset = pd_offset_of_address(&inferrer->samples->code, call);
	if (pd_u64map_get(&inferrer->seen, pd_pair(offset, goal)) != PD_NONE ||
	    (inferrer->only_indirect && !pd_is_open(pd_callee_at(&inferrer->samples->code, call))))
		return *known = context;
	const struct pd_slice into = edges_at(&inferrer->jumps_into, goal);
	inferrer->chain.count = 0;
	if (into.first != into.end)
		find_chain(inferrer, call, goal);
	if (!inferrer->chain.count && leads_elsewhere(inferrer, call, address, goal))
		context = 0;
	pd_vec_each(jump, &inferrer->chain)
		context = extend(inferrer, context, *jump);
	return *known = context;
}

static bool find_edges(struct inferrer *inferrer)
{
	pd_vec_each(branch, &inferrer->samples->branches) {
		if (branch->count && branch->from && branch->to && !add_edge(inferrer, branch))
			return false;
	}
	const size_t count = inferrer->functions.count;
	inferrer->visited_in = pd_alloc_array(count, sizeof(*inferrer->visited_in));
	inferrer->reaches_goal_in = pd_alloc_array(count, sizeof(*inferrer->reaches_goal_in));
	return inferrer->visited_in && inferrer->reaches_goal_in &&
	       pd_vec_reserve(&inferrer->pending, count) &&
	       pd_vec_reserve(&inferrer->chain, count) && pd_vec_sort_by_key(&inferrer->calls) &&
	       pd_vec_sort_by_key(&inferrer->jumps) && pd_vec_sort_by_key(&inferrer->jumps_into);
}

struct pd_error *pd_infer_tail_calls(struct pd_samples *samples, bool only_indirect,
				     const struct pd_reporter *reporter)
{
	/* The estimate has already done this for timer samples. */
	if (samples->hits.count)
		return NULL;
	PD_SCOPED(inferrer) inferrer = { .samples = samples,
					 .only_indirect = only_indirect,
					 .work_left = PD_MAX_TAIL_CALL_STEPS };
	/* For each old context, the number of the new one. */
	PD_FREE uint32_t *moved = pd_alloc_array(samples->contexts.count, sizeof(*moved));
	if (!moved || !find_edges(&inferrer) ||
	    !pd_vec_push(&inferrer.contexts, (struct pd_context){ 0 }))
		return pd_no_memory();
	for (size_t i = 1; i < samples->contexts.count; i++) {
		const struct pd_context *old = &samples->contexts.items[i];
		moved[i] = extend(&inferrer, complete(&inferrer, moved[old->parent], old->call),
				  old->call);
	}
	pd_vec_each(run, &samples->runs)
		run->context = complete(&inferrer, moved[run->context], run->from);
	pd_vec_each(branch, &samples->branches)
		branch->context = complete(&inferrer, moved[branch->context], branch->from);
	free(samples->contexts.items);
	samples->contexts.items = PD_TAKE(inferrer.contexts.items);
	samples->contexts.count = inferrer.contexts.count;
	samples->contexts.capacity = inferrer.contexts.capacity;
	if (!inferrer.work_left)
		pd_warn(reporter,
			"%s: its tail calls have too many paths to search, so some contexts are cut short",
			samples->code.elf->path);
	return inferrer.out_of_memory ? pd_no_memory() : NULL;
}
