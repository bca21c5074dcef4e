#include "pgo/estimate/network.h"

#include "base/bounds.h"
#include "unit/unit.h"

static void add_arc(struct pd_network *network, uint32_t from, uint32_t to, double flow,
		    double variance)
{
	ck_assert(pd_vec_push(&network->arcs, (struct pd_arc){ from, to, flow, variance }));
}

PD_TEST(a_chain_takes_the_weighted_mean)
{
	PD_SCOPED(pd_network) network = { 0 };
	add_arc(&network, PD_GROUND, 0, 10, 1);
	add_arc(&network, 0, 1, 20, 2);
	add_arc(&network, 1, PD_GROUND, 40, 2);
	ck_assert(pd_network_plan(&network, 2));
	pd_network_balance(&network);
	pd_vec_each(arc, &network.arcs)
		ck_assert_double_eq_tol(arc->flow, (10 + 20 / 2.0 + 40 / 2.0) / 2.0, 1e-9);
}

/* Built backwards: a flow along random walks, moved by potentials, has that flow as its nearest. */
PD_TEST(finds_the_nearest_flow_of_a_random_graph)
{
	enum {
		NODES = 60,
		ARCS = 130
	};
	uint64_t state = 1;
	for (int trial = 0; trial < 20; trial++) {
		PD_SCOPED(pd_network) network = { 0 };
		double potentials[NODES], flows[ARCS];
		for (size_t i = 0; i < NODES; i++)
			potentials[i] = (double)(next_random(&state) % 100);
		uint32_t at = PD_GROUND;
		for (size_t i = 0; i < ARCS; i++) {
			const uint32_t step = 1 + (uint32_t)(next_random(&state) % (NODES - 1));
			const uint32_t to = i % 26 == 25 ? PD_GROUND : (at + step) % NODES;
			const double variance = (double)(1 + next_random(&state) % 1000) / 10;
			const double drop = (at == PD_GROUND ? 0 : potentials[at]) -
					    (to == PD_GROUND ? 0 : potentials[to]);
			flows[i] = (double)(5 + i / 26); // NOLINT(bugprone-integer-division): steps
			add_arc(&network, at, to, flows[i] + variance * drop, variance);
			at = to;
		}
		ck_assert(pd_network_plan(&network, NODES));
		pd_network_balance(&network);
		for (size_t i = 0; i < ARCS; i++)
			ck_assert_double_eq_tol(network.arcs.items[i].flow, flows[i], 1e-6);
	}
}

PD_TEST(a_dense_part_is_left_as_it_is)
{
	enum {
		NODES = PD_MAX_FLOW_NEIGHBOURS + 2
	};
	PD_SCOPED(pd_network) network = { 0 };
	for (uint32_t from = 0; from < NODES; from++) {
		for (uint32_t to = 0; to < from; to++)
			add_arc(&network, from, to, 7, 1);
	}
	ck_assert(pd_network_plan(&network, NODES));
	pd_network_balance(&network);
	pd_vec_each(arc, &network.arcs)
		ck_assert_double_eq(arc->flow, 7);
}
