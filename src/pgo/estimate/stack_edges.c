#include "pgo/estimate/stack_edges.h"

#include "base/numbering.h"
#include "pgo/estimate/callees.h"

/* A stack that was cut short also shows no caller, so a few samples without one prove nothing. */
#define MIN_SHARE_WITHOUT_CALLER 0.05

void pd_stack_edges_deinit(struct pd_stack_edges *stack_edges)
{
	pd_vec_free(&stack_edges->list);
	free(stack_edges->contexts);
	free(stack_edges->hits);
	free(stack_edges->leads_elsewhere);
	pd_outside_deinit(&stack_edges->outside);
	pd_u64map_deinit(&stack_edges->by_key);
	pd_u64map_deinit(&stack_edges->called_from);
	pd_vec_free(&stack_edges->outside_callers);
}

static uint64_t key_of(struct pd_stack_edge seen)
{
	return pd_pair(seen.call, 2 * seen.function + seen.has_frame);
}

/*
 * Adds samples to a stack edge, which is made if it is new. Returns its number, or PD_NONE when
 * memory runs out.
 */
static uint32_t add(struct pd_stack_edges *stack_edges, struct pd_stack_edge seen)
{
	const uint32_t number = pd_vec_find_or_add(
		&stack_edges->list, &stack_edges->by_key, key_of(seen),
		(struct pd_stack_edge){ seen.call, seen.function, seen.has_frame, 0 });
	if (number != PD_NONE)
		stack_edges->list.items[number].samples += seen.samples;
	return number;
}

static uint32_t add_own(struct pd_stack_edges *stack_edges, const struct pd_flow_graph *graph,
			uint32_t context, const struct pd_flow_instruction *at, double samples)
{
	return add(stack_edges, (struct pd_stack_edge){ stack_edges->contexts[context].call,
							graph->blocks.items[at->block].function,
							at->has_frame, samples });
}

static uint32_t call_at(const struct pd_flow_graph *graph, uint64_t address)
{
	const size_t call = pd_vec_count_below(&graph->calls, address);
	return call < graph->calls.count && graph->calls.items[call].address == address
		       ? (uint32_t)call
		       : PD_NONE;
}

static bool add_contexts(const struct pd_flow_graph *graph, const struct pd_samples *samples,
			 struct pd_stack_edges *stack_edges)
{
	struct pd_stack_call *contexts = stack_edges->contexts;
	pd_vec_each(hit, &samples->hits)
		contexts[hit->context].samples += (double)hit->count;
	for (size_t i = samples->contexts.count; i-- > 1;)
		contexts[samples->contexts.items[i].parent].samples += contexts[i].samples;
	contexts[0].call = PD_NONE;
	for (size_t i = 1; i < samples->contexts.count; i++) {
		const struct pd_context *context = &samples->contexts.items[i];
		contexts[i].call = call_at(graph, context->call);
		if (contexts[i].call == PD_NONE)
			continue;
		contexts[i].stack_edge =
			add_own(stack_edges, graph, context->parent,
				pd_flow_instruction_at(graph, context->call), contexts[i].samples);
		if (contexts[i].stack_edge == PD_NONE)
			return false;
	}
	return true;
}

static bool add_hits(const struct pd_flow_graph *graph, const struct pd_samples *samples,
		     struct pd_stack_edges *stack_edges)
{
	const struct pd_flow_instruction *at = NULL;
	for (size_t i = 0; i < samples->hits.count; i++) {
		const struct pd_hit *hit = &samples->hits.items[i];
		if (!i || hit->address != hit[-1].address)
			at = pd_flow_instruction_at(graph, hit->address);
		stack_edges->hits[i].stack_edge = PD_NONE;
		if (!at)
			continue;
		stack_edges->hits[i] =
			(struct pd_stack_hit){ at->block, add_own(stack_edges, graph, hit->context,
								  at, (double)hit->count) };
		if (stack_edges->hits[i].stack_edge == PD_NONE)
			return false;
	}
	return true;
}

static bool add_outside_callers(const struct pd_flow_graph *graph, const struct pd_samples *samples,
				struct pd_stack_edges *stack_edges)
{
	pd_vec_each(called, &samples->outside_callers) {
		const struct pd_flow_instruction *at =
			pd_flow_instruction_at(graph, called->address);
		if (!at)
			continue;
		const struct pd_stack_edge seen = { PD_NONE,
						    graph->blocks.items[at->block].function,
						    at->has_frame, 0 };
		const uint32_t number = pd_u64map_get(&stack_edges->by_key, key_of(seen));
		if (number != PD_NONE &&
		    pd_vec_find_or_add(&stack_edges->outside_callers, &stack_edges->called_from,
				       pd_pair(number, called->caller),
				       (struct pd_keyed){ number, called->caller }) == PD_NONE)
			return false;
	}
	return pd_vec_sort_by_key(&stack_edges->outside_callers);
}

bool pd_follow_same_call(const struct pd_stack_edges *stack_edges, uint32_t first, uint32_t second,
			 uint64_t *work)
{
	if (stack_edges->list.items[first].call != PD_NONE)
		return true;
	const size_t end = pd_vec_count_up_to(&stack_edges->outside_callers, first);
	for (size_t i = pd_vec_count_below(&stack_edges->outside_callers, first); i < end; i++) {
		const uint32_t caller = stack_edges->outside_callers.items[i].index;
		++*work;
		if (pd_u64map_get(&stack_edges->called_from, pd_pair(second, caller)) != PD_NONE)
			return true;
	}
	return false;
}

/*
 * If a call of one of the graph's functions is followed by another binary's function of the same
 * name, the loader has bound the name to that one.
 */
static bool add_outside_frames(struct pd_flow_graph *graph, const struct pd_samples *samples,
			       struct pd_stack_edges *stack_edges)
{
	const struct pd_outside *outside = &stack_edges->outside;
	PD_FREE bool *is_interposed = pd_alloc_array(graph->functions.count, sizeof(bool));
	for (size_t i = 0; is_interposed && i < samples->outside_frames.count; i++) {
		const struct pd_outside_frame *frame = &samples->outside_frames.items[i];
		const struct pd_outside_place place = outside->frames[i];
		const uint32_t call = call_at(graph, frame->call);
		if (call == PD_NONE)
			continue;
		stack_edges->leads_elsewhere[call] |= place.function == PD_NONE;
		if (place.function == PD_NONE)
			continue;
		const uint32_t function = (uint32_t)graph->functions.count + place.function;
		if (add(stack_edges, (struct pd_stack_edge){ call, function, place.has_frame,
							     frame->samples }) == PD_NONE)
			return false;
		const uint32_t callee = graph->calls.items[call].callee;
		if (callee != PD_NONE && !is_interposed[callee])
			is_interposed[callee] = pd_bytes_equal(
				pd_callee_at(&samples->code, frame->call).name,
				outside->functions.items[place.function].symbol->name);
	}
	if (is_interposed)
		pd_flow_interpose(graph, &samples->code, is_interposed);
	return is_interposed;
}

static bool may_call_itself(const struct pd_flow_graph *graph, uint32_t number)
{
	const struct pd_flow_function *function = &graph->functions.items[number];
	for (uint32_t i = function->first_call; i < function->end_call; i++) {
		if (graph->calls.items[i].callee == number || !graph->calls.items[i].target)
			return true;
	}
	return false;
}

/*
 * An unwinder that reads tables, such as Linux's ORC, needs no frame pointer and skips no call. It
 * shows itself where a function without a frame comes right after a direct call to it, which
 * otherwise takes recursion.
 */
static bool skips_no_calls(const struct pd_flow_graph *graph,
			   const struct pd_stack_edges *stack_edges)
{
	double after_own_call = 0, after_other_call = 0;
	pd_vec_each(seen, &stack_edges->list) {
		if (seen->has_frame || seen->call == PD_NONE ||
		    seen->function >= graph->functions.count)
			continue;
		const uint32_t callee = graph->calls.items[seen->call].callee;
		if (callee == seen->function)
			after_own_call += may_call_itself(graph, callee) ? 0 : seen->samples;
		else if (callee != PD_NONE)
			after_other_call += seen->samples;
	}
	return after_own_call > after_other_call;
}

/* Finds the functions that are also entered through pointers, or from other binaries. */
static bool find_other_callers(struct pd_flow_graph *graph, const struct pd_samples *samples,
			       const struct pd_stack_edges *stack_edges)
{
	PD_FREE double *framed = pd_alloc_array(graph->functions.count, sizeof(*framed));
	PD_FREE bool *is_jumped_to = pd_alloc_array(graph->functions.count, sizeof(bool));
	if (!framed || !is_jumped_to)
		return false;
	pd_vec_each(call, &graph->calls) {
		if (call->edge != PD_NONE && call->callee != PD_NONE)
			is_jumped_to[call->callee] = true;
	}
	pd_vec_each(seen, &stack_edges->list) {
		if (seen->has_frame && seen->function < graph->functions.count)
			framed[seen->function] += seen->samples;
	}
	pd_vec_each(seen, &stack_edges->list) {
		if (!seen->has_frame || seen->function >= graph->functions.count)
			continue;
		graph->functions.items[seen->function].has_other_callers |=
			seen->call == PD_NONE
				? samples->summary.with_stacks &&
					  seen->samples >
						  MIN_SHARE_WITHOUT_CALLER * framed[seen->function]
				: !graph->calls.items[seen->call].target &&
					  !is_jumped_to[seen->function];
	}
	return true;
}

struct pd_error *pd_stack_edges_find(struct pd_flow_graph *graph, const struct pd_samples *samples,
				     struct pd_stack_edges *ret)
{
	ret->contexts = pd_alloc_array(samples->contexts.count + 1, sizeof(*ret->contexts));
	ret->hits = pd_alloc_array(samples->hits.count, sizeof(*ret->hits));
	ret->leads_elsewhere = pd_alloc_array(graph->calls.count, sizeof(*ret->leads_elsewhere));
	PD_TRY(pd_outside_find(samples, &ret->outside));
	if (!ret->contexts || !ret->hits || !ret->leads_elsewhere ||
	    !add_contexts(graph, samples, ret) || !add_hits(graph, samples, ret) ||
	    !add_outside_callers(graph, samples, ret) || !add_outside_frames(graph, samples, ret))
		return pd_no_memory();
	if (skips_no_calls(graph, ret)) {
		pd_vec_each(seen, &ret->list)
			seen->has_frame = true;
	}
	return find_other_callers(graph, samples, ret) ? NULL : pd_no_memory();
}
