/*
 * Corrects the flows on the arcs of a network as little as possible, so that as much leaves each
 * node as enters it. "As little" is by weighted least squares: the sum over all arcs of
 * change * change / variance.
 *
 * For example, if 10 enters a node by one arc and 4 leaves by another, both become 7 when their
 * variances are equal. When the first has twice the variance of the second, both become 6.
 */
#pragma once
#include "base/vec.h"

/** The one node at which flow may begin and end. It is not among the numbered nodes. */
#define PD_GROUND PD_NONE

struct pd_arc {
	uint32_t from, to; /* two different nodes */
	double flow;
	double variance; /* positive; the larger it is, the more of a correction the arc takes */
};

/** A node's neighbour, and the number of the pair that the two nodes form. */
struct pd_node_link {
	uint32_t node, pair;
};

/** One step of the elimination. Its links start where those of the step before end. */
struct pd_elimination {
	uint32_t node, end_link;
};

/** Starts zeroed. The caller adds the arcs, and may change their flows and variances later. */
struct pd_network {
	PD_VEC(struct pd_arc) arcs;

	/* The rest is private. A pair is two neighbouring nodes, however many arcs join them. */
	uint32_t node_count, pair_count;
	uint32_t *arc_pairs; /* for each arc, the pair that it joins */
	PD_VEC(struct pd_elimination) order;
	/* For each step in turn, the neighbours that its node still has at that step. */
	PD_VEC(struct pd_node_link) links;
	/* For each step in turn, the pair that each two of those neighbours form. */
	PD_VEC(uint32_t) fill;
	double *conductances; /* for each pair */
	double *grounds;      /* for each node, its conductance to the ground */
	double *potentials;   /* for each node */
};

/**
 * Chooses the order of elimination. Call it once, after adding the arcs. A node that never gets
 * down to PD_MAX_FLOW_NEIGHBOURS neighbours is treated as the ground, so it will not be balanced.
 * False when memory runs out.
 */
PD_MUST_USE bool pd_network_plan(struct pd_network *network, uint32_t node_count);
/** Corrects the arcs' flows. Some may become negative. */
void pd_network_balance(struct pd_network *network);
void pd_network_deinit(struct pd_network *network);
