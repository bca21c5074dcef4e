/* The control-flow graphs of the sampled functions, on which execution counts are estimated. */
#pragma once
#include "base/bounds.h"
#include "object/code/code.h"
#include "object/elf/reloc.h"

/** The other end of an edge that enters or leaves a function. */
#define PD_OUTSIDE PD_NONE

/** Vtable slots count from 1, and slot 0 stands for every other kind of pointer to a function. */
#define PD_FLOW_SLOTS (PD_MAX_VTABLE_SLOTS + 1)

struct pd_flow_instruction {
	uint64_t address;
	double samples;
	uint32_t block;
	uint8_t kind;  /* enum pd_instruction_kind */
	uint8_t work;  /* enum pd_work */
	uint8_t frame; /* enum pd_frame_change */
	/* The frame pointer is set up, so a stack sampled here names the function's caller. */
	bool has_frame;
};

/**
 * A basic block; calls do not end one. A jump table is also a block, without instructions, so that
 * many jumps to many cases need an edge each and not an edge for each pair.
 */
struct pd_flow_block {
	uint32_t first, size; /* the index of its first instruction, and how many it has */
	uint32_t function;
	bool is_padding; /* it has no edges, and never runs */
	double count;
};

struct pd_flow_edge {
	uint32_t from, to; /* blocks, or PD_OUTSIDE */
	double count;
};

/** The target of a call whose callee is in another binary. */
#define PD_TARGET_OUTSIDE UINT64_MAX

/** A call, or a jump out of the function. */
struct pd_flow_call {
	uint64_t address, target; /* the target is 0 if it is indirect */
	uint32_t block;
	uint32_t edge;	      /* by which a jump leaves the function; PD_NONE for a call */
	uint32_t callee;      /* the function that starts at the target, or PD_NONE */
	uint32_t slot;	      /* the vtable slot that an indirect call seems to use, or 0 */
	double stack_samples; /* those of its callee whose stacks show this call */
	/* The entries of functions of other binaries that it made, going by their stacks. */
	double outside_entries;
	bool is_to_unsampled; /* to a function of this file that is not in the graph */
};

struct pd_flow_function {
	uint64_t start, end;
	uint32_t first_block, end_block;
	uint32_t first_edge, end_edge; /* the first edge leads from outside to the entry */
	uint32_t first_call, end_call;
	uint32_t slot;	      /* the vtable slot that holds it, or 0 */
	uint32_t vtable;      /* a number for that vtable, and so for its class; or 0 */
	double stack_samples; /* those, with its callees', that were taken while it had its frame */
	bool is_recursive;    /* it calls itself */
	bool is_exported;     /* another binary may call it by its name */
	bool has_other_callers; /* call stacks show it entered by other than a direct call */
};

/** Zero-initialised is empty. Functions, instructions and calls are in the order of addresses. */
struct pd_flow_graph {
	PD_VEC(struct pd_flow_function) functions;
	PD_VEC(struct pd_flow_instruction) instructions;
	PD_VEC(struct pd_flow_block) blocks;
	PD_VEC(struct pd_flow_edge) edges;
	PD_VEC(struct pd_flow_call) calls;
};

/**
 * Adds a function that lies after those added before; `code` is not empty. Call pd_flow_connect
 * next. False when memory runs out.
 */
PD_MUST_USE bool pd_flow_add_function(struct pd_flow_graph *graph, struct pd_code code,
				      const struct pd_elf *elf,
				      const struct pd_references *references);
/** Gives the direct calls their callees, once all functions are added. */
void pd_flow_link(struct pd_flow_graph *graph);
void pd_flow_graph_deinit(struct pd_flow_graph *graph);

/** The instruction that holds `address`, or NULL. */
struct pd_flow_instruction *pd_flow_instruction_at(const struct pd_flow_graph *graph,
						   uint64_t address);

/** How often the function is estimated to have been entered. */
static inline double pd_flow_entries(const struct pd_flow_graph *graph, uint32_t function)
{
	return graph->edges.items[graph->functions.items[function].first_edge].count;
}

/** How often the call is estimated to have been made. */
static inline double pd_flow_calls(const struct pd_flow_graph *graph,
				   const struct pd_flow_call *call)
{
	return call->edge == PD_NONE ? graph->blocks.items[call->block].count
				     : graph->edges.items[call->edge].count;
}

/**
 * How often the function was entered other than by its known callers, which made `calls` calls. A
 * remainder that is no larger than `calls` is taken for the estimate's error, and gives 0.
 */
static inline double pd_flow_other_entries(const struct pd_flow_graph *graph, uint32_t function,
					   double calls)
{
	const double rest = pd_flow_entries(graph, function) - calls;
	return rest > calls ? rest : 0;
}
