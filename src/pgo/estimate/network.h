/*
 * The flow nearest to given values, by weighted least squares. That is a Laplacian system, which is
 * solved by eliminating the nodes with the fewest neighbours first: in linear time for the sparse
 * graphs of programs, and without a subtraction that could lose precision.
 */
#pragma once
#include "base/vec.h"

/** Flow may begin and end at this node. */
#define PD_GROUND PD_NONE

struct pd_arc {
	uint32_t from, to; /* not the same node */
	double flow;
	double variance; /* positive: how freely the flow may move */
};

struct pd_node_link {
	uint32_t node, pair;
};

struct pd_elimination {
	uint32_t node, end_link;
};

struct pd_network {
	PD_VEC(struct pd_arc) arcs;

	/* private */
	uint32_t node_count, pair_count;
	uint32_t *arc_pairs; /* for each arc, the pair of nodes that it joins */
	PD_VEC(struct pd_elimination) order;
	PD_VEC(struct pd_node_link)
	links;		       /* to the neighbours that a node has when its turn comes */
	PD_VEC(uint32_t) fill; /* the pair that each two of those links make */
	double *conductances, *grounds, *potentials;
};

/**
 * Once the arcs are there. Nodes that keep more than PD_MAX_FLOW_NEIGHBOURS to the end are treated
 * as ground. False when memory runs out.
 */
PD_MUST_USE bool pd_network_plan(struct pd_network *network, uint32_t node_count);
/** Moves the flows until as much leaves each node as enters it. Some may turn negative. */
void pd_network_balance(struct pd_network *network);
void pd_network_deinit(struct pd_network *network);
