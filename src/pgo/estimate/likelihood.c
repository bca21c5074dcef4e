/*
 * Turns the samples of a block into a loss function of its count.
 *
 * An instruction's samples are about its count times its cost in time. The cost is only roughly
 * known, since a cache miss or a misprediction can make it a hundred times higher. So each
 * instruction gives a loss that is least at the count that fits its samples, and that grows only
 * with the logarithm of the error. The block's loss is their sum, in which the say of any one
 * instruction is bounded, however many samples it has.
 *
 * For example, 19 instructions of a block have 10 samples each, and one that stalls has 9,000. By
 * the mean, the block ran 46 times as often as it would have with 10 on all. Its loss is least at
 * 1.8 times.
 *
 * In a very short block there are too few other instructions to outvote a stall. So one that has
 * nearly all the samples of its block is also taken to cost more.
 *
 * A timer's interrupt lets the oldest running instruction finish, and reports the address of the
 * next. The cost that goes with an address is therefore that of the instruction before it.
 */
#include "pgo/estimate/likelihood.h"

#include <assert.h>

/* The cost of a plain instruction. It only sets the unit of the counts. */
#define PLAIN_COST 0.5
/*
 * An instruction seems to stall once it has this many times the samples of the rest of its block.
 */
#define STALL_DOMINANCE 40

/* A block of up to this many instructions can be hot without a sample, if it ends in a call. */
#define MAX_UNSEEN_BLOCK 6

/* The ways in which control can arrive in a block. */
struct arrivals {
	bool by_conditional; /* after a conditional branch, whether taken or not */
	bool from_far;	     /* by a call, or through a jump table */
};

static void note_arrival(const struct pd_flow_graph *graph, const struct pd_flow_edge *edge,
			 struct arrivals *arrivals)
{
	const struct pd_flow_block *from =
		edge->from == PD_OUTSIDE ? NULL : &graph->blocks.items[edge->from];
	if (!from || !from->size)
		arrivals->from_far = true;
	else if (graph->instructions.items[from->first + from->size - 1].kind ==
		 PD_INSN_CONDITIONAL)
		arrivals->by_conditional = true;
}

/* The cost of what ran just before instruction number `at` of a block. */
static double cost_before(const struct pd_flow_model *model,
			  const struct pd_flow_instruction *instructions, uint32_t at,
			  struct arrivals arrivals)
{
	if (at == 0)
		return PLAIN_COST * (arrivals.from_far ? model->far_entry_cost : 1);
	return PLAIN_COST * (instructions[at - 1].work == PD_WORK_LOAD ? model->load_cost : 1);
}

/* The factor on the cost of an instruction that has `samples`, of the `total` of its block. */
static double stall_factor(double samples, double total)
{
	const double excess = samples / (STALL_DOMINANCE * (total - samples + 1));
	return PD_MIN(PD_MAX(excess, 1), PD_STALL_COST);
}

static bool add_term(struct pd_likelihood *likelihood, double weight, double offset)
{
	assert(weight > 0 && offset > 0);
	return pd_vec_push(&likelihood->terms,
			   (struct pd_loss_term){ (float)weight, (float)offset });
}

static bool add_block(struct pd_likelihood *likelihood, struct pd_block_likelihood *block,
		      const struct pd_flow_model *model,
		      const struct pd_flow_instruction *instructions, uint32_t size,
		      struct arrivals arrivals)
{
	double total = 0;
	for (uint32_t i = 0; i < size; i++)
		total += instructions[i].samples;
	/* Most instructions have no samples. To save time they share a term, at their mean cost. */
	double unsampled_weight = 0, unsampled_cost = 0;
	for (uint32_t i = 0; i < size; i++) {
		const double samples = instructions[i].samples;
		/* The samples of the first instruction are time that was spent in another block. */
		const double cost = cost_before(model, instructions, i, arrivals) *
				    (i ? stall_factor(samples, total) : 1);
		/*
		 * The first instruction after a mispredicted branch waits for the pipeline to
		 * refill, and that time is reported at the second.
		 */
		const double trust =
			i == 1 && arrivals.by_conditional ? model->misprediction_weight : 1;
		const double weight = trust * model->overcount_weight;
		if (samples == 0) {
			unsampled_weight += weight;
			unsampled_cost += weight * cost;
			continue;
		}
		/* The support grows with the samples at first, then levels off at this limit. */
		const double limit = trust * model->undercount_weight;
		const double support = limit * samples / (limit + samples);
		block->support += (float)support;
		block->mean_samples += (float)(samples / size);
		if (!add_term(likelihood, weight + support,
			      (samples + model->prior_samples) / cost))
			return false;
	}
	if (unsampled_weight != 0 &&
	    !add_term(likelihood, unsampled_weight,
		      model->prior_samples * unsampled_weight / unsampled_cost))
		return false;
	block->end_term = (uint32_t)likelihood->terms.count;
	return true;
}

/*
 * Whether the block is a short one, without samples, in which the function calls itself. The time
 * of the call is reported in the callee, and that of the return in the next block, so the lack of
 * samples says nothing. Taken as evidence, it would give one such call the counts of all the
 * others.
 */
static bool is_unseen_recursion(const struct pd_flow_graph *graph,
				const struct pd_flow_block *block)
{
	const struct pd_flow_function *function = &graph->functions.items[block->function];
	if (!function->is_recursive || function->has_other_callers || !block->size ||
	    block->size > MAX_UNSEEN_BLOCK)
		return false;
	const struct pd_flow_instruction *first = &graph->instructions.items[block->first];
	bool recurses = false;
	for (const struct pd_flow_instruction *at = first; at < first + block->size; at++) {
		if (at->samples > 0)
			return false;
		if (at->kind == PD_INSN_CALL)
			recurses |=
				graph->calls.items[pd_vec_count_below(&graph->calls, at->address)]
					.callee == block->function;
	}
	return recurses;
}

bool pd_likelihood_build(const struct pd_flow_graph *graph, const struct pd_flow_function *function,
			 const struct pd_flow_model *model, struct pd_likelihood *ret)
{
	const uint32_t count = function->end_block - function->first_block;
	PD_FREE struct arrivals *arrivals = pd_alloc_array(count, sizeof(*arrivals));
	ret->blocks = pd_alloc_array(count, sizeof(*ret->blocks));
	if (!arrivals || !ret->blocks)
		return false;
	for (uint32_t i = function->first_edge; i < function->end_edge; i++) {
		const struct pd_flow_edge *edge = &graph->edges.items[i];
		if (edge->to != PD_OUTSIDE)
			note_arrival(graph, edge, &arrivals[edge->to - function->first_block]);
	}
	for (uint32_t i = 0; i < count; i++) {
		const struct pd_flow_block *block = &graph->blocks.items[function->first_block + i];
		if (!add_block(ret, &ret->blocks[i], model,
			       &graph->instructions.items[block->first],
			       block->is_padding || is_unseen_recursion(graph, block) ? 0
										      : block->size,
			       arrivals[i]))
			return false;
	}
	return true;
}

void pd_likelihood_deinit(struct pd_likelihood *likelihood)
{
	pd_vec_free(&likelihood->terms);
	free(likelihood->blocks);
}
