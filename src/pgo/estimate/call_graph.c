#include "pgo/estimate/call_graph.h"

#include <float.h>

#include "object/names/guid.h"

struct builder {
	const struct pd_flow_graph *graph;
	const struct pd_outside *outside;
	const struct pd_instructions *code;
	struct pd_call_graph *all;
};

void pd_call_graph_deinit(struct pd_call_graph *all)
{
	pd_vec_free(&all->sites);
	pd_vec_free(&all->functions);
}

static bool add_graph(struct builder *builder)
{
	const struct pd_flow_graph *graph = builder->graph;
	for (uint32_t i = 0; i < graph->functions.count; i++) {
		const struct pd_flow_function *function = &graph->functions.items[i];
		const struct pd_call_graph_function added = {
			.entries = pd_flow_entries(graph, i),
			.first_site = function->first_call,
			.end_site = function->end_call,
			.slot = function->slot,
			.vtable = function->vtable,
			.key = function->start,
			.is_resolver =
				pd_is_ifunc_resolver(builder->code->symbols, function->start),
		};
		if (!pd_vec_push(&builder->all->functions, added))
			return false;
	}
	pd_vec_each(call, &graph->calls) {
		const struct pd_call_graph_site site = {
			.count = pd_flow_calls(graph, call),
			.callee = call->target ? call->callee : PD_ANY_CALLEE,
			.slot = call->slot,
			.is_call = call->edge == PD_NONE,
			.is_hidden = !pd_flow_instruction_at(graph, call->address)->has_frame,
		};
		if (!pd_vec_push(&builder->all->sites, site))
			return false;
	}
	return true;
}

/* The number of the function that a call by this name enters, or PD_UNKNOWN_CALLEE. */
static uint32_t function_named(const struct builder *builder, const struct pd_u64map *outside,
			       struct pd_bytes name)
{
	const struct pd_flow_graph *graph = builder->graph;
	const uint64_t guid = pd_guid(name);
	const uint32_t number = pd_u64map_get(outside, guid);
	const struct pd_symbol *own = pd_symbol_named(builder->code->symbols, guid);
	const struct pd_flow_instruction *at =
		own && number == PD_NONE ? pd_flow_instruction_at(graph, own->address) : NULL;
	return at ? graph->blocks.items[at->block].function : number;
}

/* Adds the functions of other binaries. Calls between binaries are linked by name. */
static bool add_outside(struct builder *builder)
{
	const struct pd_outside *outside = builder->outside;
	const uint32_t calls = (uint32_t)builder->graph->calls.count;
	PD_SCOPED(pd_u64map) by_name = { 0 };
	pd_vec_each(function, &outside->functions) {
		uint32_t *number = pd_u64map_at(&by_name, function->symbol->guid);
		if (!number || !pd_vec_push(&builder->all->functions,
					    (struct pd_call_graph_function){
						    .entries = function->entries,
						    .first_site = calls + function->first_jump,
						    .end_site = calls + function->end_jump,
						    .slot = function->slot,
						    .key = function->symbol->guid,
						    .is_resolver = function->is_resolver }))
			return false;
		*number = (uint32_t)builder->all->functions.count - 1;
	}
	for (uint32_t i = 0; by_name.count && i < calls; i++) {
		const struct pd_flow_call *call = &builder->graph->calls.items[i];
		if (call->target == PD_TARGET_OUTSIDE)
			builder->all->sites.items[i].callee = pd_u64map_get(
				&by_name, pd_guid(pd_callee_at(builder->code, call->address).name));
	}
	pd_vec_each(jump, &outside->jumps) {
		const struct pd_call_graph_site site = {
			.count = DBL_MAX,
			.callee = jump->callee.size
					  ? function_named(builder, &by_name, jump->callee)
					  : PD_ANY_CALLEE,
			.slot = jump->slot,
			.is_call = jump->is_call,
			.is_hidden = true,
		};
		if (!pd_vec_push(&builder->all->sites, site))
			return false;
	}
	return true;
}

static void find_hidden_sites(struct builder *builder)
{
	pd_vec_each(function, &builder->all->functions) {
		for (uint32_t i = function->first_site; i < function->end_site; i++)
			function->has_hidden_sites |=
				builder->all->sites.items[i].is_hidden &&
				builder->all->sites.items[i].callee != PD_UNKNOWN_CALLEE;
	}
}

bool pd_call_graph_build(const struct pd_flow_graph *graph, const struct pd_outside *outside,
			 const struct pd_instructions *code, struct pd_call_graph *ret)
{
	struct builder builder = { graph, outside, code, ret };
	if (!add_graph(&builder) || !add_outside(&builder))
		return false;
	find_hidden_sites(&builder);
	return true;
}
