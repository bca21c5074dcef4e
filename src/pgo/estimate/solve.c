/*
 * Newton's method: each round fits a parabola to the unlikelihood of each count, and the network
 * finds the flow that minimises their sum. Functions are solved apart, and between rounds each is
 * given a price for entering it, which moves until entries and calls agree (an augmented
 * Lagrangian).
 */
#include "pgo/estimate/solve.h"

#include "base/parallel.h"
#include "pgo/estimate/likelihood.h"
#include "pgo/estimate/network.h"

#define ROUNDS 24
#define ROUNDS_APART 5	 /* before calls are compared with entries */
#define LONGEST_STEP 4.0 /* as a factor */
#define LEAST_COUNT 1e-4

#define CALL_FIRMNESS 25.0 /* in the unit of a term's weight */
#define CALL_STEP 5.0
#define CALL_SLACK 0.17 /* counts this small are not told apart */
/* With entries this many times its calls, a function must have callers that are not seen. */
#define MAX_ENTRIES_PER_CALL 3.0
#define MAX_ENTRIES_PER_VIRTUAL_CALL 30.0

/* Support that an edge has without samples. It keeps counts positive, and breaks ties. */
#define PRIOR_ONLY_WAY 0.01f
#define PRIOR_TABLE 0.5f /* shared by its cases */
#define PRIOR_BACKWARD 0.04f
#define PRIOR_FALL_THROUGH 0.11f
#define PRIOR_FORWARD 0.04f

/* Weights against a call to a function that has no samples, and against a guessed edge. */
#define AGAINST_UNSEEN_CALLEE 3.0f
#define AGAINST_GUESS 1.0f

/* A block or an edge. It adds `against * log(count + 1) - prior * log(count)`. */
struct variable {
	double count;
	float prior, against;
	float pull, stiffness; /* of calls, for the logarithm of the count, in this round */
};

struct problem {
	struct pd_likelihood likelihood;
	struct pd_network network;
	struct variable *variables; /* blocks, then edges, like the network's arcs */
	uint32_t balance;	    /* that its entries are in */
};

/*
 * Entries that should equal some calls: a function's and the direct calls to it, or those of the
 * functions in one slot that nothing calls directly, and the indirect calls through that slot.
 */
struct balance {
	double entries, calls, price;
	double force, stiffness; /* on the logarithm of entries over calls */
};

struct solver {
	struct pd_flow_graph *graph;
	struct problem *problems;
	struct balance *balances; /* for each function, then for each slot */
	bool has_calls_priced;
};

static void solver_deinit(struct solver *solver)
{
	for (size_t i = 0; solver->problems && i < solver->graph->functions.count; i++) {
		pd_likelihood_deinit(&solver->problems[i].likelihood);
		pd_network_deinit(&solver->problems[i].network);
		free(solver->problems[i].variables);
	}
	free(solver->problems);
	free(solver->balances);
}

static uint32_t blocks_of(const struct pd_flow_function *function)
{
	return function->end_block - function->first_block;
}

static uint32_t variable_of_edge(const struct pd_flow_function *function, uint32_t edge)
{
	return blocks_of(function) + edge - function->first_edge;
}

static struct variable *variable_of_call(const struct solver *solver,
					 const struct pd_flow_call *call)
{
	const uint32_t caller = solver->graph->blocks.items[call->block].function;
	const struct pd_flow_function *function = &solver->graph->functions.items[caller];
	return &solver->problems[caller]
			.variables[call->edge == PD_NONE ? call->block - function->first_block
							 : variable_of_edge(function, call->edge)];
}

/* NULL for a direct call out of the graph. */
static struct balance *balance_of_call(const struct solver *solver, const struct pd_flow_call *call)
{
	if (call->callee != PD_NONE)
		return &solver->balances[call->callee];
	return call->target ? NULL : &solver->balances[solver->graph->functions.count + call->slot];
}

/* Block n is the arc from node 2n to node 2n + 1. */
static bool build_network(const struct pd_flow_graph *graph,
			  const struct pd_flow_function *function, struct pd_network *network)
{
	const uint32_t first = function->first_block;
	if (!pd_vec_reserve(&network->arcs, variable_of_edge(function, function->end_edge)))
		return false;
	for (uint32_t i = 0; i < blocks_of(function); i++)
		network->arcs.items[network->arcs.count++] =
			(struct pd_arc){ .from = 2 * i, .to = 2 * i + 1 };
	for (uint32_t i = function->first_edge; i < function->end_edge; i++) {
		const struct pd_flow_edge *edge = &graph->edges.items[i];
		network->arcs.items[network->arcs.count++] = (struct pd_arc){
			.from = edge->from == PD_OUTSIDE ? PD_GROUND : 2 * (edge->from - first) + 1,
			.to = edge->to == PD_OUTSIDE ? PD_GROUND : 2 * (edge->to - first),
		};
	}
	return pd_network_plan(network, 2 * blocks_of(function));
}

static float prior_of(const struct pd_flow_graph *graph, const struct pd_flow_edge *edge,
		      uint32_t siblings)
{
	if (edge->from == PD_OUTSIDE || siblings == 1)
		return PRIOR_ONLY_WAY;
	if (!graph->blocks.items[edge->from].size)
		return PRIOR_TABLE / (float)siblings;
	return edge->to <= edge->from	    ? PRIOR_BACKWARD
	       : edge->to == edge->from + 1 ? PRIOR_FALL_THROUGH
					    : PRIOR_FORWARD;
}

/* What an edge is given, its block gives up: a prior is about shares, not about the scale. */
static bool set_priors(const struct solver *solver, const struct pd_flow_function *function,
		       struct variable *variables)
{
	const struct pd_flow_graph *graph = solver->graph;
	PD_FREE uint32_t *degrees = pd_alloc_array(blocks_of(function), sizeof(*degrees));
	if (!degrees)
		return false;
	for (uint32_t i = function->first_edge; i < function->end_edge; i++) {
		if (graph->edges.items[i].from != PD_OUTSIDE)
			degrees[graph->edges.items[i].from - function->first_block]++;
	}
	for (uint32_t i = function->first_edge; i < function->end_edge; i++) {
		const struct pd_flow_edge *edge = &graph->edges.items[i];
		const uint32_t block =
			(edge->from == PD_OUTSIDE ? edge->to : edge->from) - function->first_block;
		struct variable *variable = &variables[variable_of_edge(function, i)];
		variable->prior = prior_of(graph, edge, degrees[block]);
		variable->against = edge->is_guess ? AGAINST_GUESS : 0;
		variables[block].prior -= variable->prior;
	}
	for (uint32_t i = function->first_call; i < function->end_call; i++) {
		if (graph->calls.items[i].is_to_unsampled)
			variable_of_call(solver, &graph->calls.items[i])->against +=
				AGAINST_UNSEEN_CALLEE;
	}
	return true;
}

static struct pd_error *set_up(void *context, uint32_t worker, size_t index)
{
	(void)worker;
	const struct solver *solver = context;
	const struct pd_flow_function *function = &solver->graph->functions.items[index];
	struct problem *problem = &solver->problems[index];
	const uint32_t count = variable_of_edge(function, function->end_edge);
	problem->variables = pd_alloc_array(count, sizeof(*problem->variables));
	if (!problem->variables || !set_priors(solver, function, problem->variables) ||
	    !pd_likelihood_gather(solver->graph, function, &problem->likelihood) ||
	    !build_network(solver->graph, function, &problem->network))
		return pd_no_memory();
	/* From above, since a count that starts too low drags its neighbours down with it. */
	double highest = 0;
	for (uint32_t i = 0; i < blocks_of(function); i++)
		highest = PD_MAX(highest, problem->likelihood.blocks[i].density);
	for (uint32_t i = 0; i < count; i++)
		problem->variables[i].count = highest + 0.1;
	return NULL;
}

/* The derivatives are by the logarithm of the count, which keeps them near 1. */
static void fit_parabola(const struct variable *variable, const struct pd_term *terms,
			 size_t term_count, double support, struct pd_arc *arc)
{
	const double count = variable->count;
	double down = PD_MAX(-variable->prior, 0), concave = down;
	support += PD_MAX(variable->prior, 0);
	if (variable->against != 0) {
		const double part = count / (count + 1);
		down += variable->against * part;
		concave += variable->against * part * part;
	}
	for (size_t i = 0; i < term_count; i++) {
		const double part = count / (count + terms[i].offset);
		down += terms[i].weight * part;
		concave += terms[i].weight * part * part;
	}
	/* The true curvature may be negative, so it is held above a part of each side's. */
	const double least = PD_MAX(0.5 * support, 0.15 * down);
	const double curvature = PD_MAX(support - concave, least) + variable->stiffness + 1e-4;
	const double reach = count / curvature;
	arc->variance = count * reach;
	arc->flow = count + (support + variable->pull - down) * reach;
}

/* A call has its share of the force on all calls to the callee, the other way. */
static void apply_prices(const struct solver *solver, size_t index)
{
	const struct pd_flow_function *function = &solver->graph->functions.items[index];
	const struct problem *problem = &solver->problems[index];
	struct variable *entry = &problem->variables[blocks_of(function)];
	const struct balance *own = &solver->balances[problem->balance];
	const double part = entry->count / (own->entries + CALL_SLACK);
	entry->pull = (float)(-own->force * part);
	entry->stiffness = (float)(own->stiffness * part);
	for (uint32_t i = function->first_call; i < function->end_call; i++) {
		const struct pd_flow_call *call = &solver->graph->calls.items[i];
		const struct balance *callee = balance_of_call(solver, call);
		if (!callee)
			continue;
		struct variable *variable = variable_of_call(solver, call);
		const double share = variable->count / (callee->calls + CALL_SLACK);
		variable->pull += (float)(callee->force * share);
		variable->stiffness += (float)(callee->stiffness * share);
	}
}

static struct pd_error *take_step(void *context, uint32_t worker, size_t index)
{
	(void)worker;
	const struct solver *solver = context;
	struct problem *problem = &solver->problems[index];
	const uint32_t blocks = blocks_of(&solver->graph->functions.items[index]);
	struct pd_arc *arcs = problem->network.arcs.items;
	if (solver->has_calls_priced)
		apply_prices(solver, index);
	for (uint32_t i = 0, term = 0; i < blocks; i++) {
		const struct pd_block_likelihood *block = &problem->likelihood.blocks[i];
		fit_parabola(&problem->variables[i], &problem->likelihood.terms.items[term],
			     block->end_term - term, block->support, &arcs[i]);
		term = block->end_term;
	}
	for (size_t i = blocks; i < problem->network.arcs.count; i++)
		fit_parabola(&problem->variables[i], NULL, 0, 0, &arcs[i]);
	pd_network_balance(&problem->network);
	for (size_t i = 0; i < problem->network.arcs.count; i++) {
		struct variable *variable = &problem->variables[i];
		const double least = PD_MAX(variable->count / LONGEST_STEP, LEAST_COUNT);
		const double most = variable->count * LONGEST_STEP + 1;
		variable->count = PD_MIN(PD_MAX(arcs[i].flow, least), most);
		variable->pull = variable->stiffness = 0;
	}
	return NULL;
}

static void sum_balances(const struct solver *solver)
{
	const struct pd_flow_graph *graph = solver->graph;
	for (size_t i = 0; i < graph->functions.count + PD_FLOW_SLOTS; i++)
		solver->balances[i].entries = solver->balances[i].calls = 0;
	pd_vec_each(call, &graph->calls) {
		struct balance *balance = balance_of_call(solver, call);
		if (balance)
			balance->calls += variable_of_call(solver, call)->count;
	}
	for (uint32_t i = 0; i < graph->functions.count; i++) {
		const struct pd_flow_function *function = &graph->functions.items[i];
		struct problem *problem = &solver->problems[i];
		problem->balance = solver->balances[i].calls != 0
					   ? i
					   : (uint32_t)graph->functions.count + function->slot;
		solver->balances[problem->balance].entries +=
			problem->variables[blocks_of(function)].count;
	}
}

static void price_calls(struct solver *solver)
{
	const struct pd_flow_graph *graph = solver->graph;
	const size_t functions = graph->functions.count;
	sum_balances(solver);
	for (size_t i = 0; i < functions + PD_FLOW_SLOTS; i++) {
		struct balance *balance = &solver->balances[i];
		if (balance->calls == 0 || balance->entries == 0)
			continue;
		const double calls = balance->calls + CALL_SLACK;
		const double entries = balance->entries + CALL_SLACK;
		const double most =
			i > functions ? MAX_ENTRIES_PER_VIRTUAL_CALL : MAX_ENTRIES_PER_CALL;
		const double plausible = PD_MIN(most * calls / entries, 1);
		const double step = CALL_STEP * plausible * plausible;
		const double gap = (entries - calls) / PD_MAX(entries, calls);
		balance->price =
			(balance->price + step * gap) * CALL_FIRMNESS / (CALL_FIRMNESS + CALL_STEP);
		balance->force = balance->price + step * gap;
		if (i >= functions) { /* an indirect call may leave the file */
			balance->price = PD_MAX(balance->price, 0);
			balance->force = PD_MAX(balance->force, 0);
		} else if (graph->functions.items[i].has_other_callers ||
			   graph->functions.items[i].slot) {
			balance->price = PD_MIN(balance->price, 0);
			balance->force = PD_MIN(balance->force, 0);
		}
		balance->stiffness = 2 * step + PD_MAX(balance->price, -balance->price);
	}
	solver->has_calls_priced = true;
}

static void store_counts(const struct solver *solver)
{
	struct pd_flow_graph *graph = solver->graph;
	for (size_t index = 0; index < graph->functions.count; index++) {
		const struct pd_flow_function *function = &graph->functions.items[index];
		const struct variable *variable = solver->problems[index].variables;
		for (uint32_t i = function->first_block; i < function->end_block; i++, variable++)
			graph->blocks.items[i].count =
				graph->blocks.items[i].is_padding ? 0 : variable->count;
		for (uint32_t i = function->first_edge; i < function->end_edge; i++, variable++)
			graph->edges.items[i].count = variable->count;
	}
}

struct pd_error *pd_flow_solve(struct pd_flow_graph *graph, uint32_t jobs)
{
	const size_t count = graph->functions.count;
	PD_SCOPED(solver) solver = {
		.graph = graph,
		.problems = pd_alloc_array(count, sizeof(*solver.problems)),
		.balances = pd_alloc_array(count + PD_FLOW_SLOTS, sizeof(*solver.balances)),
	};
	if (!solver.problems || !solver.balances)
		return pd_no_memory();
	PD_TRY(pd_parallel_for(jobs, count, set_up, &solver));
	for (int round = 0; round < ROUNDS; round++) {
		if (round >= ROUNDS_APART)
			price_calls(&solver);
		PD_TRY(pd_parallel_for(jobs, count, take_step, &solver));
	}
	store_counts(&solver);
	return NULL;
}
