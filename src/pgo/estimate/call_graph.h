/* The calls and jumps between the sampled functions, of this binary and of others, as one graph. */
#pragma once
#include "pgo/estimate/outside.h"

/*
 * These stand in place of a callee's number, for an indirect call and for a function that is not
 * known here.
 */
#define PD_ANY_CALLEE (PD_NONE - 1)
#define PD_UNKNOWN_CALLEE PD_NONE

/* A call or a jump. Those of the flow graph come first, under the same numbers. */
struct pd_call_graph_site {
	double count;
	uint32_t callee, slot;
	bool is_call;
	bool is_hidden; /* a stack can lack it: it is made without a frame */
};

struct pd_call_graph_function {
	double entries;
	double samples[2]; /* of its stack edges, without a frame and with one */
	uint32_t first_site, end_site;
	uint32_t slot, vtable; /* as in pd_flow_function */
	uint64_t key;	       /* for pd_mark_tail_callees */
	bool has_hidden_sites;
	bool is_resolver; /* see pd_is_ifunc_resolver */
};

/** The functions are numbered as in the stack edges. */
struct pd_call_graph {
	PD_VEC(struct pd_call_graph_site) sites;
	PD_VEC(struct pd_call_graph_function) functions;
};

/** The flow graph must be solved, and `ret` zeroed. False when memory runs out. */
PD_MUST_USE bool pd_call_graph_build(const struct pd_flow_graph *graph,
				     const struct pd_outside *outside,
				     const struct pd_instructions *code, struct pd_call_graph *ret);
void pd_call_graph_deinit(struct pd_call_graph *all);
