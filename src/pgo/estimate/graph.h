/* The blocks, edges and calls of functions, recovered from their machine code. */
#pragma once
#include "object/isa/sweep.h"

/** The other end of an edge that enters or leaves a function. */
#define PD_OUTSIDE PD_NONE

/** Slots of vtables count from 1, and 0 stands for every other kind of pointer to a function. */
#define PD_FLOW_SLOTS (PD_MAX_VTABLE_SLOTS + 1)

struct pd_flow_instruction {
	uint64_t address;
	double samples;
	uint32_t block;
	uint8_t kind;  /* enum pd_instruction_kind */
	uint8_t work;  /* enum pd_work */
	uint8_t frame; /* enum pd_frame_change */
	/* A call stack sampled here names the function's caller. Set by pd_flow_connect. */
	bool has_frame;
};

/** Calls do not end a block. A jump table is a block without instructions. */
struct pd_flow_block {
	uint32_t first, size; /* its instructions */
	uint32_t function;
	bool is_padding; /* it has no edges, and never runs */
	double count;
};

struct pd_flow_edge {
	uint32_t from, to; /* blocks, or PD_OUTSIDE */
	bool is_guess;	   /* from outside, to a block that nothing is known to lead to */
	double count;
};

/** A call, or a jump out of the function. */
struct pd_flow_call {
	uint64_t address, target; /* the target is 0 if it is indirect */
	uint32_t block;
	uint32_t edge;	      /* of a jump; PD_NONE for a call */
	uint32_t callee;      /* the function that starts at the target, or PD_NONE */
	uint32_t slot;	      /* that an indirect one seems to go through */
	bool is_to_unsampled; /* to a function of this file that is not in the graph */
};

struct pd_flow_function {
	uint64_t start, end;
	uint32_t first_block, end_block;
	uint32_t first_edge, end_edge; /* the first is the entry */
	uint32_t first_call, end_call;
	uint32_t slot;		/* in which a vtable has it */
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

/** What is read to recover a function. */
struct pd_flow_image {
	const struct pd_arch *arch;
	/* The file's bytes from an address on, for jump tables. Empty if it has none there. */
	struct pd_bytes (*data_at)(const void *context, uint64_t address);
	const void *context;
};

/**
 * Adds a function that lies after those added before; `code` is not empty. Every block but padding
 * gets a way in from outside and a way out, so that each can carry flow. False when memory runs
 * out.
 */
PD_MUST_USE bool pd_flow_add_function(struct pd_flow_graph *graph,
				      const struct pd_flow_image *image, struct pd_bytes code,
				      uint64_t address);
/** Gives the direct calls their callees, once all functions are added. */
void pd_flow_link(struct pd_flow_graph *graph);
void pd_flow_graph_deinit(struct pd_flow_graph *graph);

/** The instruction that holds `address`, or NULL. */
struct pd_flow_instruction *pd_flow_instruction_at(const struct pd_flow_graph *graph,
						   uint64_t address);

static inline double pd_flow_entries(const struct pd_flow_graph *graph, uint32_t function)
{
	return graph->edges.items[graph->functions.items[function].first_edge].count;
}

static inline double pd_flow_calls(const struct pd_flow_graph *graph,
				   const struct pd_flow_call *call)
{
	return call->edge == PD_NONE ? graph->blocks.items[call->block].count
				     : graph->edges.items[call->edge].count;
}

/** The entries that `calls` do not explain. A lesser excess than theirs is taken for error. */
static inline double pd_flow_other_entries(const struct pd_flow_graph *graph, uint32_t function,
					   double calls)
{
	const double rest = pd_flow_entries(graph, function) - calls;
	return rest > calls ? rest : 0;
}
