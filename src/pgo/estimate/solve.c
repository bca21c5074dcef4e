/*
 * Finds the counts that explain the samples best, under two constraints: what enters a block
 * leaves it, and a function is entered as often as it is called.
 *
 * For example, a hot block branches to a second hot block and to one without samples, and both go
 * on to a last block, also without samples. The first constraint tells those two apart: the last
 * block is as hot as the first, while the side block gets almost nothing.
 *
 * Each block and each edge has a loss as a function of its count (likelihood.h), and their sum is
 * minimised by Newton's method. A round replaces each loss by a parabola at the present count. The
 * flow with the least sum of parabolas is a least-squares problem, which network.c solves for one
 * function at a time.
 *
 * The second constraint ties functions together, and is met by the method of multipliers (an
 * augmented Lagrangian). Between rounds, the entries of each function are compared with the calls
 * to it. If there are too many entries, the next round makes its entries dearer and the calls to it
 * cheaper. Within a round the functions stay independent, so they are solved in parallel.
 */
#include "pgo/estimate/solve.h"

#include <assert.h>

#include "base/parallel.h"
#include "pgo/estimate/fallback.h"
#include "pgo/estimate/likelihood.h"
#include "pgo/estimate/network.h"

#define ROUNDS 24
/* Entries are not compared with calls until the counts have had this many rounds to settle. */
#define ROUNDS_WITHOUT_CALLS 5
/* A parabola fits the loss only nearby, so a round changes a count by at most this factor. */
#define MAX_STEP 4.0
/* Counts stay positive, because the loss takes their logarithm. */
#define MIN_COUNT 1e-4

/* A multiplier keeps this part of its value each round, so strong samples can overrule it. */
#define MULTIPLIER_DECAY (5.0 / 6)
/* Added to both entries and calls, so that differences between tiny counts do not matter. */
#define CALL_SLACK 0.17
/*
 * A function with more entries than this for each call must have callers that are not in the graph,
 * such as qsort, so the second constraint fades out.
 */
#define MAX_ENTRIES_PER_CALL 3.0
#define MAX_ENTRIES_PER_VIRTUAL_CALL 30.0
/*
 * But the calls may also be too few because they are in short blocks that got no samples. So unless
 * there is a sign of other callers, the constraint keeps this part of its weight.
 */
#define MIN_CALL_WEIGHT 0.1

/* How strongly a call that is on the stacks is kept from a count near 0. */
#define STACK_WEIGHT 2.0
/* With this many samples under it, a call has half of that weight. */
#define STACK_SAMPLES 5.0

/* The count of a block or an edge. */
struct variable {
	double count;
	float prior; /* adds -prior * log(count) to the loss */
	/* What the calls add in this round to the slope (negated) and to the curvature. */
	float pull, stiffness;
};

/* The state of one function. */
struct problem {
	struct pd_likelihood likelihood;
	struct pd_network network;
	struct variable *variables; /* its blocks, then its edges, in the order of the arcs */
	uint32_t balance;	    /* the one in which its entries are counted */
};

/*
 * One instance of the second constraint. A function that is called directly has a balance of its
 * own. The others share one for each vtable slot, with the indirect calls through that slot.
 */
struct balance {
	double entries, calls;
	double multiplier;
	/* The slope and curvature of this round's penalty. A positive force lowers the entries. */
	double force, stiffness;
};

struct solver {
	struct pd_flow_graph *graph;
	const struct pd_flow_model *model;
	struct problem *problems; /* for each function */
	struct balance *balances; /* for each function, then for each slot */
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

static uint32_t block_count(const struct pd_flow_function *function)
{
	return function->end_block - function->first_block;
}

static uint32_t variable_of_edge(const struct pd_flow_function *function, uint32_t edge)
{
	return block_count(function) + edge - function->first_edge;
}

/* A call has the count of its block, and a tail call that of its edge. */
static struct variable *variable_of_call(const struct solver *solver,
					 const struct pd_flow_call *call)
{
	const uint32_t caller = solver->graph->blocks.items[call->block].function;
	const struct pd_flow_function *function = &solver->graph->functions.items[caller];
	return &solver->problems[caller]
			.variables[call->edge == PD_NONE ? call->block - function->first_block
							 : variable_of_edge(function, call->edge)];
}

/* The balance in which a call is counted, or NULL for a direct call out of the graph. */
static struct balance *balance_of_call(const struct solver *solver, const struct pd_flow_call *call)
{
	if (call->callee != PD_NONE)
		return &solver->balances[call->callee];
	return call->target ? NULL : &solver->balances[solver->graph->functions.count + call->slot];
}

/* Only arcs carry flow, so block n becomes an arc too, from node 2n to node 2n + 1. */
static bool build_network(const struct pd_flow_graph *graph,
			  const struct pd_flow_function *function, struct pd_network *network)
{
	const uint32_t first = function->first_block;
	if (!pd_vec_reserve(&network->arcs, variable_of_edge(function, function->end_edge)))
		return false;
	for (uint32_t i = 0; i < block_count(function); i++)
		network->arcs.items[network->arcs.count++] =
			(struct pd_arc){ .from = 2 * i, .to = 2 * i + 1 };
	for (uint32_t i = function->first_edge; i < function->end_edge; i++) {
		const struct pd_flow_edge *edge = &graph->edges.items[i];
		network->arcs.items[network->arcs.count++] = (struct pd_arc){
			.from = edge->from == PD_OUTSIDE ? PD_GROUND : 2 * (edge->from - first) + 1,
			.to = edge->to == PD_OUTSIDE ? PD_GROUND : 2 * (edge->to - first),
		};
	}
	return pd_network_plan(network, 2 * block_count(function));
}

/*
 * Each edge gets a prior, and its block gets the opposite. Together they add
 * -prior * log(edge / block), which favours an even split without favouring a high count.
 */
static void set_priors(const struct solver *solver, const struct pd_flow_function *function,
		       struct variable *variables)
{
	const float prior = (float)solver->model->edge_prior;
	for (uint32_t i = function->first_edge; i < function->end_edge; i++) {
		const struct pd_flow_edge *edge = &solver->graph->edges.items[i];
		const uint32_t block = edge->from == PD_OUTSIDE ? edge->to : edge->from;
		assert(block >= function->first_block && block < function->end_block);
		variables[variable_of_edge(function, i)].prior = prior;
		variables[block - function->first_block].prior -= prior;
	}
}

static struct pd_error *set_up(void *context, uint32_t worker, size_t index)
{
	(void)worker;
	const struct solver *solver = context;
	const struct pd_flow_function *function = &solver->graph->functions.items[index];
	struct problem *problem = &solver->problems[index];
	const uint32_t count = variable_of_edge(function, function->end_edge);
	problem->variables = pd_alloc_array(count, sizeof(*problem->variables));
	if (!problem->variables ||
	    !pd_likelihood_build(solver->graph, function, solver->model, &problem->likelihood) ||
	    !build_network(solver->graph, function, &problem->network))
		return pd_no_memory();
	set_priors(solver, function, problem->variables);
	/*
	 * Start every count at the level of the hottest block. One that starts too low would pull
	 * its neighbours down with it, into a poor local minimum.
	 */
	double highest = 0;
	for (uint32_t i = 0; i < block_count(function); i++)
		highest = PD_MAX(highest, problem->likelihood.blocks[i].mean_samples);
	for (uint32_t i = 0; i < count; i++)
		problem->variables[i].count = highest + 0.1;
	return NULL;
}

/*
 * Fits a parabola to a variable's loss, and gives the arc its lowest point as the flow and the
 * inverse of its curvature as the variance. Here slopes are multiplied by the count and curvatures
 * by its square, which keeps them near 1 whatever the count.
 */
static void fit_parabola(const struct variable *variable, const struct pd_loss_term *terms,
			 size_t term_count, double support, struct pd_arc *arc)
{
	const double count = variable->count;
	assert(count > 0);
	/* The slope is down - up, and the curvature is up - concavity. */
	const double up = support + PD_MAX(variable->prior, 0);
	double down = PD_MAX(-variable->prior, 0), concavity = down;
	for (size_t i = 0; i < term_count; i++) {
		const double part = count / (count + terms[i].offset);
		down += terms[i].weight * part;
		concavity += terms[i].weight * part * part;
	}
	/*
	 * The loss is not convex, and a parabola that opens downwards has no lowest point. This
	 * floor on the curvature also keeps the step short where the loss is nearly straight.
	 */
	const double least = PD_MAX(0.5 * up, 0.15 * down);
	const double curvature = PD_MAX(up - concavity, least) + variable->stiffness + 1e-4;
	const double step_per_slope = count / curvature;
	arc->variance = count * step_per_slope;
	arc->flow = count + (up + variable->pull - down) * step_per_slope;
}

/*
 * A call under which its callee has a third of its samples made about a third of the entries. Time
 * for each call varies with the caller, so the count is only raised towards half of that.
 */
static void apply_stacks(const struct solver *solver, const struct pd_flow_call *call,
			 struct variable *variable)
{
	const double entries =
		call->callee == PD_NONE
			? call->outside_entries
			: solver->balances[call->callee].entries * call->stack_samples /
				  solver->graph->functions.items[call->callee].stack_samples;
	const double least = entries / 2;
	if (variable->count >= least)
		return;
	const double weight =
		STACK_WEIGHT * call->stack_samples / (call->stack_samples + STACK_SAMPLES);
	variable->pull += (float)(weight * (1 - variable->count / least));
	variable->stiffness += (float)weight;
}

/*
 * Passes the forces of the balances on to one function's variables. Its entry edge and each of its
 * calls take the share of the force that they have of their side of the balance.
 */
static void apply_forces(const struct solver *solver, size_t index)
{
	const struct pd_flow_function *function = &solver->graph->functions.items[index];
	const struct problem *problem = &solver->problems[index];
	struct variable *entry =
		&problem->variables[variable_of_edge(function, function->first_edge)];
	const struct balance *own = &solver->balances[problem->balance];
	const double part = entry->count / (own->entries + CALL_SLACK);
	entry->pull = (float)(-own->force * part);
	entry->stiffness = (float)(own->stiffness * part);
	for (uint32_t i = function->first_call; i < function->end_call; i++) {
		const struct pd_flow_call *call = &solver->graph->calls.items[i];
		const struct balance *callee = balance_of_call(solver, call);
		struct variable *variable = variable_of_call(solver, call);
		if (callee) {
			const double share = variable->count / (callee->calls + CALL_SLACK);
			variable->pull += (float)(callee->force * share);
			variable->stiffness += (float)(callee->stiffness * share);
		}
		if (call->stack_samples > 0)
			apply_stacks(solver, call, variable);
	}
}

/*
 * Limiting the step can leave a block far below its edges. Its parabola is then so narrow that the
 * next round would pull the edges down to it, and so on until the whole function is at 0. A jump
 * table with many cold cases does that. So each block is raised to what its edges carry.
 */
static void raise_blocks_to_edges(const struct problem *problem, uint32_t blocks)
{
	/*
	 * The flows of the blocks' arcs are not needed again in this round, so they hold the sums.
	 */
	struct pd_arc *arcs = problem->network.arcs.items;
	for (uint32_t i = 0; i < blocks; i++)
		arcs[i].flow = 0;
	for (size_t i = blocks; i < problem->network.arcs.count; i++) {
		if (arcs[i].from != PD_GROUND)
			arcs[arcs[i].from / 2].flow += problem->variables[i].count;
	}
	for (uint32_t i = 0; i < blocks; i++)
		problem->variables[i].count = PD_MAX(problem->variables[i].count, arcs[i].flow);
}

/* One round of Newton's method for one function. */
static struct pd_error *take_step(void *context, uint32_t worker, size_t index)
{
	(void)worker;
	const struct solver *solver = context;
	struct problem *problem = &solver->problems[index];
	const uint32_t blocks = block_count(&solver->graph->functions.items[index]);
	struct pd_arc *arcs = problem->network.arcs.items;
	apply_forces(solver, index);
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
		const double least = PD_MAX(variable->count / MAX_STEP, MIN_COUNT);
		const double most = variable->count * MAX_STEP + 1;
		variable->count = PD_MIN(PD_MAX(arcs[i].flow, least), most);
		variable->pull = variable->stiffness = 0;
	}
	raise_blocks_to_edges(problem, blocks);
	return NULL;
}

/* Adds up both sides of each balance from the present counts. */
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
			problem->variables[variable_of_edge(function, function->first_edge)].count;
	}
}

/* Whether it is known to be called through pointers or from other binaries too. */
static bool has_other_entries(const struct pd_flow_function *function)
{
	return function->has_other_callers || function->slot;
}

/* How strongly the two sides of balance number `index` are held equal. */
static double weight_of(const struct solver *solver, size_t index, double entries_per_call)
{
	const size_t functions = solver->graph->functions.count;
	/* Slot 0 is for plain function pointers; only the later ones are virtual. */
	const double most = index > functions ? MAX_ENTRIES_PER_VIRTUAL_CALL : MAX_ENTRIES_PER_CALL;
	const double fade = PD_MIN(most / entries_per_call, 1);
	if (index >= functions)
		return fade * fade * solver->model->indirect_call_weight;
	const struct pd_flow_function *function = &solver->graph->functions.items[index];
	const bool may_fade =
		has_other_entries(function) || (function->is_exported && !function->is_recursive);
	return PD_MAX(fade * fade, may_fade ? 0 : MIN_CALL_WEIGHT) *
	       solver->model->direct_call_weight;
}

/* Compares entries with calls, and sets the forces for the next round. */
static void update_multipliers(const struct solver *solver)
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
		const double weight = weight_of(solver, i, entries / calls);
		const double gap = (entries - calls) / PD_MAX(entries, calls);
		balance->multiplier = (balance->multiplier + weight * gap) * MULTIPLIER_DECAY;
		balance->force = balance->multiplier + weight * gap;
		if (i >= functions) {
			/* The calls may go to another binary, so they may exceed the entries. */
			balance->multiplier = PD_MAX(balance->multiplier, 0);
			balance->force = PD_MAX(balance->force, 0);
		} else if (has_other_entries(&graph->functions.items[i])) {
			/* The entries may exceed the calls. */
			balance->multiplier = PD_MIN(balance->multiplier, 0);
			balance->force = PD_MIN(balance->force, 0);
		}
		balance->stiffness = 2 * weight + PD_MAX(balance->multiplier, -balance->multiplier);
	}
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

struct pd_error *pd_flow_solve_with(struct pd_flow_graph *graph, const struct pd_flow_model *model,
				    uint32_t jobs)
{
	const size_t count = graph->functions.count;
	PD_SCOPED(solver) solver = {
		.graph = graph,
		.model = model,
		.problems = pd_alloc_array(count, sizeof(*solver.problems)),
		.balances = pd_alloc_array(count + PD_FLOW_SLOTS, sizeof(*solver.balances)),
	};
	if (!solver.problems || !solver.balances)
		return pd_no_memory();
	PD_TRY(pd_parallel_for(jobs, count, set_up, &solver));
	for (int round = 0; round < ROUNDS; round++) {
		if (round >= ROUNDS_WITHOUT_CALLS)
			update_multipliers(&solver);
		PD_TRY(pd_parallel_for(jobs, count, take_step, &solver));
	}
	store_counts(&solver);
	pd_flow_restore_lost_samples(graph);
	return NULL;
}

struct pd_error *pd_flow_solve(struct pd_flow_graph *graph, uint32_t jobs)
{
	return pd_flow_solve_with(graph, &pd_fitted_model, jobs);
}
