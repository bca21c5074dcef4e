#include "pgo/estimate/callees.h"

#include "base/numbering.h"
#include "pgo/samples/executed.h"

/* The loader may bind a name to another file's function, even if this file defines it. */
static bool can_be_interposed(struct pd_callee callee)
{
	return callee.route == PD_ROUTE_PLT || callee.route == PD_ROUTE_GOT;
}

/*
 * A callee may be on no stack, because it left by a tail call. If it can be interposed, it ran only
 * if some stack goes on from the call in this binary.
 */
static bool mark_callees(const struct pd_samples *samples, bool *has_run)
{
	const struct pd_code_map *map = &samples->code.map;
	PD_SCOPED(pd_u64map) calls = { 0 };
	PD_FREE bool *goes_on = pd_alloc_array(samples->contexts.count, sizeof(*goes_on));
	if (!goes_on)
		return false;
	pd_vec_each(hit, &samples->hits)
		goes_on[hit->context] |= hit->address != PD_EXTERNAL;
	pd_vec_each(context, &samples->contexts)
		goes_on[context->parent] |= context->call != PD_EXTERNAL;
	for (size_t i = 1; i < samples->contexts.count; i++) {
		const uint64_t call = samples->contexts.items[i].call;
		uint32_t *went_on = pd_u64map_at(&calls, call);
		if (!went_on)
			return false;
		if (*went_on == true || *went_on == goes_on[i])
			continue;
		*went_on = goes_on[i];
		const struct pd_callee callee = pd_callee_at(&samples->code, call);
		const struct pd_code_region *region =
			callee.symbol ? pd_region_at(map, callee.symbol->address) : NULL;
		if (region && (goes_on[i] || !can_be_interposed(callee)))
			has_run[region - map->regions.items] = true;
	}
	return true;
}

bool *pd_regions_to_estimate(const struct pd_samples *samples)
{
	const struct pd_code_map *map = &samples->code.map;
	PD_FREE bool *has_run = pd_executed_regions(samples, PD_HAS_HIT | PD_IS_CALLER);
	if (!has_run || !mark_callees(samples, has_run))
		return NULL;
	for (size_t i = 0; i < map->regions.count; i++)
		has_run[i] = has_run[i] && !pd_is_stub(&map->regions.items[i]);
	return PD_TAKE(has_run);
}

void pd_flow_follow_calls(struct pd_flow_graph *graph, const struct pd_samples *samples)
{
	const struct pd_instructions *code = &samples->code;
	pd_vec_each(call, &graph->calls) {
		const struct pd_callee callee = pd_callee_at(code, call->address);
		if (callee.route != PD_ROUTE_DIRECT)
			call->target = callee.symbol	    ? callee.symbol->address
				       : pd_is_open(callee) ? 0
							    : PD_TARGET_OUTSIDE;
		const struct pd_code_region *region = pd_region_at(&code->map, call->target);
		call->is_to_unsampled = call->target && region && region->start == call->target &&
					!pd_is_stub(region) && !can_be_interposed(callee);
	}
	pd_flow_link(graph);
	pd_vec_each(call, &graph->calls)
		call->is_to_unsampled &= call->callee == PD_NONE;
}

void pd_flow_interpose(struct pd_flow_graph *graph, const struct pd_instructions *code,
		       const bool *is_interposed)
{
	pd_vec_each(call, &graph->calls) {
		if (call->callee != PD_NONE && is_interposed[call->callee] &&
		    can_be_interposed(pd_callee_at(code, call->address))) {
			call->callee = PD_NONE;
			call->target = PD_TARGET_OUTSIDE;
		}
	}
}

void pd_mark_unseen_jumps(const struct pd_flow_graph *graph, const struct pd_instructions *code,
			  struct pd_u64map *functions)
{
	pd_vec_each(region, &code->map.regions) {
		if (!pd_is_stub(region) && !pd_flow_instruction_at(graph, region->start))
			pd_mark_tail_callees(&code->linkage,
					     (struct pd_code){ &code->arch,
							       pd_region_code(&code->map, region),
							       region->start },
					     functions);
	}
}
