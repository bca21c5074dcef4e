/*
 * Balances a network by least squares; network.h states the problem.
 *
 * The corrections behave like currents in an electric circuit. Each arc is a resistor whose
 * conductance is its variance, and each node is fed with its excess, the flow that enters it less
 * the flow that leaves. An arc's correction is its conductance times the difference between the
 * potentials at its ends.
 *
 * The potentials come from Gaussian elimination, which in a circuit is the star-mesh transform: a
 * node is removed, and each two of its neighbours are joined. For example, removing B from
 * A -(2)- B -(2)- C leaves A -(1)- C, and gives A and C half of B's excess each. Conductances are
 * only added, multiplied and divided, so no precision is lost to cancellation.
 *
 * Nodes with the fewest neighbours go first, which takes about linear time on control-flow graphs.
 * The order depends on the arcs alone, so it is planned once and used for every balancing.
 */
#include "pgo/estimate/network.h"

#include <assert.h>

#include "base/bounds.h"
#include "base/numbering.h"

struct node {
	uint32_t degree;     /* how many of its neighbours are not yet eliminated */
	uint32_t first_half; /* the head of its list of neighbours, or PD_NONE */
	bool is_eliminated, is_queued;
};

/* An entry in a list of neighbours. Pair n has the entries 2n and 2n + 1, one for each node. */
struct half {
	uint32_t other, next;
};

struct planner {
	struct pd_network *network;
	struct node *nodes;
	uint32_t *queue; /* nodes that have few enough neighbours to be eliminated */
	PD_VEC(struct half) halves;
	struct pd_u64map pairs; /* from two nodes to the number of their pair */
};

static void planner_deinit(struct planner *planner)
{
	free(planner->nodes);
	free(planner->queue);
	pd_vec_free(&planner->halves);
	pd_u64map_deinit(&planner->pairs);
}

static void attach(struct planner *planner, uint32_t node, uint32_t other)
{
	planner->halves.items[planner->halves.count] =
		(struct half){ other, planner->nodes[node].first_half };
	planner->nodes[node].first_half = (uint32_t)planner->halves.count++;
	planner->nodes[node].degree++;
}

/* Makes two nodes neighbours, unless they are. Returns their pair, or PD_NONE without memory. */
static uint32_t pair_of(struct planner *planner, uint32_t a, uint32_t b)
{
	const uint32_t pair =
		pd_u64map_number(&planner->pairs, pd_pair(PD_MIN(a, b), PD_MAX(a, b)));
	if (pair != planner->halves.count / 2)
		return pair;
	if (pair >= PD_NONE / 2 || !pd_vec_reserve(&planner->halves, 2))
		return PD_NONE;
	attach(planner, a, b);
	attach(planner, b, a);
	return pair;
}

/* Plans the next step: removes `node`, and makes each two of its neighbours a pair. */
static bool eliminate(struct planner *planner, uint32_t node)
{
	struct pd_network *network = planner->network;
	const size_t first = network->links.count;
	for (uint32_t i = planner->nodes[node].first_half; i != PD_NONE;
	     i = planner->halves.items[i].next) {
		const uint32_t other = planner->halves.items[i].other;
		if (planner->nodes[other].is_eliminated)
			continue;
		if (!pd_vec_push(&network->links, (struct pd_node_link){ other, i / 2 }))
			return false;
		planner->nodes[other].degree--;
	}
	planner->nodes[node].is_eliminated = true;
	const struct pd_node_link *links = network->links.items;
	for (size_t i = first; i < network->links.count; i++) {
		for (size_t j = first; j < i; j++) {
			const uint32_t pair = pair_of(planner, links[i].node, links[j].node);
			if (pair == PD_NONE || !pd_vec_push(&network->fill, pair))
				return false;
		}
	}
	return pd_vec_push(&network->order,
			   (struct pd_elimination){ node, (uint32_t)network->links.count });
}

static void enqueue_if_ready(struct planner *planner, size_t *queued, uint32_t number,
			     uint32_t limit)
{
	struct node *node = &planner->nodes[number];
	if (node->is_eliminated || node->is_queued || node->degree > limit)
		return;
	node->is_queued = true;
	planner->queue[(*queued)++] = number;
}

/* Eliminates nodes for as long as one is left with at most `limit` neighbours. */
static bool eliminate_up_to(struct planner *planner, uint32_t limit)
{
	const struct pd_network *network = planner->network;
	size_t queued = 0;
	for (uint32_t i = 0; i < network->node_count; i++)
		enqueue_if_ready(planner, &queued, i, limit);
	while (queued) {
		const uint32_t node = planner->queue[--queued];
		planner->nodes[node].is_queued = false;
		if (planner->nodes[node].degree > limit)
			continue;
		const size_t first = network->links.count;
		if (!eliminate(planner, node))
			return false;
		for (size_t i = first; i < network->links.count; i++)
			enqueue_if_ready(planner, &queued, network->links.items[i].node, limit);
	}
	return true;
}

static bool is_grounded(const struct pd_arc *arc)
{
	return arc->from == PD_GROUND || arc->to == PD_GROUND;
}

bool pd_network_plan(struct pd_network *network, uint32_t node_count)
{
	PD_SCOPED(planner) planner = { .network = network,
				       .nodes = pd_alloc_array(node_count, sizeof(*planner.nodes)),
				       .queue = pd_alloc_array(node_count, sizeof(uint32_t)) };
	network->node_count = node_count;
	network->arc_pairs = pd_alloc_array(network->arcs.count, sizeof(*network->arc_pairs));
	if (!planner.nodes || !planner.queue || !network->arc_pairs ||
	    !pd_u64map_reserve(&planner.pairs, 2 * network->arcs.count))
		return false;
	for (uint32_t i = 0; i < node_count; i++)
		planner.nodes[i].first_half = PD_NONE;
	for (size_t i = 0; i < network->arcs.count; i++) {
		const struct pd_arc *arc = &network->arcs.items[i];
		assert(arc->from != arc->to);
		network->arc_pairs[i] =
			is_grounded(arc) ? 0 : pair_of(&planner, arc->from, arc->to);
		if (network->arc_pairs[i] == PD_NONE)
			return false;
	}
	for (uint32_t limit = 2;
	     limit <= PD_MAX_FLOW_NEIGHBOURS && network->order.count < node_count;
	     limit += 1 + limit / 8) {
		if (!eliminate_up_to(&planner, limit))
			return false;
	}
	network->pair_count = (uint32_t)planner.pairs.count;
	/* The three arrays share one allocation. */
	network->conductances =
		pd_alloc_array(network->pair_count + 2 * (size_t)node_count, sizeof(double));
	if (!network->conductances)
		return false;
	network->grounds = network->conductances + network->pair_count;
	network->potentials = network->grounds + node_count;
	return true;
}

/* Sums the arcs into conductances. Until the last stage, `potentials` holds each node's excess. */
static void sum_arcs(struct pd_network *network)
{
	memset(network->conductances, 0,
	       (network->pair_count + 2 * (size_t)network->node_count) * sizeof(double));
	for (size_t i = 0; i < network->arcs.count; i++) {
		const struct pd_arc *arc = &network->arcs.items[i];
		if (arc->from != PD_GROUND)
			network->potentials[arc->from] -= arc->flow;
		if (arc->to != PD_GROUND)
			network->potentials[arc->to] += arc->flow;
		if (is_grounded(arc))
			network->grounds[PD_MIN(arc->from, arc->to)] += arc->variance;
		else
			network->conductances[network->arc_pairs[i]] += arc->variance;
	}
}

/*
 * Removes the nodes in the planned order. Each divides its excess and its conductance to the ground
 * among its neighbours, in proportion to their conductances. The share replaces the conductance of
 * the pair, for substitute_back().
 */
static void eliminate_nodes(struct pd_network *network)
{
	double *conductances = network->conductances, *excess = network->potentials;
	const struct pd_node_link *links = network->links.items;
	size_t first = 0, filled = 0;
	pd_vec_each(step, &network->order) {
		const double ground = network->grounds[step->node];
		double total = ground;
		for (size_t i = first; i < step->end_link; i++)
			total += conductances[links[i].pair];
		const double inverse = total > 0 ? 1 / total : 0;
		for (size_t i = first; i < step->end_link; i++) {
			const double own = conductances[links[i].pair], share = own * inverse;
			network->grounds[links[i].node] += share * ground;
			excess[links[i].node] += share * excess[step->node];
			for (size_t j = first; j < i; j++)
				conductances[network->fill.items[filled++]] +=
					own * conductances[links[j].pair];
			conductances[links[i].pair] = share;
		}
		/* Reuse this place for the potential that the node has if its neighbours' are 0. */
		network->grounds[step->node] = excess[step->node] * inverse;
		first = step->end_link;
	}
}

/* Finds the potentials in reverse order, so that those of a node's neighbours are known. */
static void substitute_back(struct pd_network *network)
{
	memset(network->potentials, 0, network->node_count * sizeof(double));
	for (size_t at = network->order.count; at--;) {
		const struct pd_elimination *step = &network->order.items[at];
		double potential = network->grounds[step->node];
		for (size_t i = at ? step[-1].end_link : 0; i < step->end_link; i++) {
			const struct pd_node_link *link = &network->links.items[i];
			potential +=
				network->conductances[link->pair] * network->potentials[link->node];
		}
		network->potentials[step->node] = potential;
	}
}

static double potential_of(const struct pd_network *network, uint32_t node)
{
	return node == PD_GROUND ? 0 : network->potentials[node];
}

void pd_network_balance(struct pd_network *network)
{
	sum_arcs(network);
	eliminate_nodes(network);
	substitute_back(network);
	pd_vec_each(arc, &network->arcs)
		arc->flow += arc->variance *
			     (potential_of(network, arc->from) - potential_of(network, arc->to));
}

void pd_network_deinit(struct pd_network *network)
{
	pd_vec_free(&network->arcs);
	pd_vec_free(&network->order);
	pd_vec_free(&network->links);
	pd_vec_free(&network->fill);
	free(network->arc_pairs);
	free(network->conductances);
}
