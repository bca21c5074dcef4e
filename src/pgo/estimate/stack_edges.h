/*
 * What the call stacks show, summed: which function comes after which call. That is not yet who
 * called whom, since a stack can lack frames; routes.h finds those.
 */
#pragma once
#include "pgo/estimate/outside.h"

/** An edge of the call graph as the stacks show it: a call, and the function in the next frame. */
struct pd_stack_edge {
	uint32_t call;	   /* in the graph; PD_NONE if the stack ends, or leaves the binary */
	uint32_t function; /* those of the graph, and after them those of `outside` */
	bool has_frame;	   /* if not, the stack lacks the call that entered the function */
	double samples;	   /* including those of the functions that it called */
};

/** Where one of samples->contexts has its innermost call. */
struct pd_stack_call {
	uint32_t call;	     /* in the graph, or PD_NONE */
	uint32_t stack_edge; /* of the function that makes the call */
	double samples;	     /* including those of the deeper contexts */
};

/** Where one of samples->hits is. */
struct pd_stack_hit {
	uint32_t block;
	uint32_t stack_edge; /* PD_NONE if it is not in the graph */
};

struct pd_stack_edges {
	PD_VEC(struct pd_stack_edge) list;
	struct pd_stack_call *contexts;
	struct pd_stack_hit *hits;
	/* For each call of the graph, whether code that is not in the list came after it. */
	bool *leads_elsewhere;
	struct pd_outside outside;

	/* private */
	struct pd_u64map by_key;
	/* Of the stack edges that have no call: a set of pairs of one and an outside caller. */
	struct pd_u64map called_from;
	PD_VEC(struct pd_keyed) outside_callers; /* the same, sorted by stack edge */
};

/**
 * Also sets `has_other_callers` on the graph's functions. The graph must be linked and `ret`
 * zeroed; it may be deinitialised even after a failure.
 */
PD_MUST_USE struct pd_error *pd_stack_edges_find(struct pd_flow_graph *graph,
						 const struct pd_samples *samples,
						 struct pd_stack_edges *ret);
void pd_stack_edges_deinit(struct pd_stack_edges *stack_edges);

/**
 * Whether two stack edges with the same `call` really come after the same call. PD_NONE stands for
 * every call in other binaries, so the return addresses are compared then. Adds the number of
 * look-ups that this took to *work.
 */
bool pd_follow_same_call(const struct pd_stack_edges *stack_edges, uint32_t first, uint32_t second,
			 uint64_t *work);
