#include "pgo/estimate/likelihood.h"

struct cost {
	float typical; /* samples for each execution */
	float ceiling; /* how firmly few samples deny a high count */
	float floor;   /* how firmly many samples deny a low count */
};

/* What ran before the first two instructions of a block is decided by the way into it. */
enum {
	AFTER_BRANCH = PD_WORK_COUNT, /* which is seldom the oldest in flight */
	AFTER_FALLING,		      /* into the block, on one of its ways in */
	AFTER_FAR_JUMP,		      /* a call, or a jump through a table */
	COST_COUNT
};

/* Factors on a cost, since its instruction also waits out a misprediction. */
enum {
	BEHIND_CONDITIONAL,
	BEHIND_FAR_JUMP
};

/*
 * Fitted to callgrind's counts of the benchmark's programs, but for those held out, on an AMD EPYC;
 * the rarest classes kept a first guess. Only the ratios of `typical` matter. Finer classes did no
 * better.
 */
static const struct cost costs[COST_COUNT] = {
	[PD_WORK_SIMPLE] = { 0.48f, 0.45f, 3.15f },
	[PD_WORK_NOP] = { 0.48f, 0.27f, 2.00f },
	[PD_WORK_MOVE] = { 0.39f, 0.10f, 1.86f },
	[PD_WORK_COMPARE] = { 0.38f, 0.19f, 1.85f },
	[PD_WORK_LOAD] = { 1.15f, 0.23f, 2.26f },
	[PD_WORK_LOCAL_LOAD] = { 0.64f, 0.21f, 2.44f },
	[PD_WORK_STORE] = { 0.67f, 0.40f, 2.81f },
	[PD_WORK_PUSH_POP] = { 0.31f, 0.37f, 1.71f },
	[PD_WORK_MULTIPLY] = { 1.04f, 0.25f, 1.99f },
	[PD_WORK_VECTOR] = { 0.32f, 0.38f, 2.00f },
	[PD_WORK_DIVIDE] = { 3.80f, 0.27f, 1.84f },
	[PD_WORK_UNBOUNDED] = { 9.69f, 0.10f, 0.27f },
	[PD_WORK_CALL] = { 0.71f, 0.16f, 4.03f },
	[AFTER_BRANCH] = { 0.45f, 0.17f, 0.50f },
	[AFTER_FALLING] = { 0.33f, 0.16f, 1.49f },
	[AFTER_FAR_JUMP] = { 1.66f, 0.24f, 4.12f },
};

static const struct cost refills[] = {
	[BEHIND_CONDITIONAL] = { 1.18f, 0.66f, 0.65f },
	[BEHIND_FAR_JUMP] = { 0.76f, 1.12f, 1.06f },
};

/* So that an instruction without samples says "less than about one sample", not "never". */
#define UNSEEN_SAMPLES 1.3f

enum {
	BY_CONDITIONAL = 1,
	BY_FALLING = 2,
	BY_FAR_JUMP = 4
};

static uint8_t way_of(const struct pd_flow_graph *graph, const struct pd_flow_edge *edge)
{
	const struct pd_flow_block *from =
		edge->from == PD_OUTSIDE ? NULL : &graph->blocks.items[edge->from];
	if (!from || !from->size)
		return BY_FAR_JUMP;
	const enum pd_instruction_kind kind =
		graph->instructions.items[from->first + from->size - 1].kind;
	return kind == PD_INSN_CONDITIONAL ? BY_CONDITIONAL : kind == PD_INSN_JUMP ? 0 : BY_FALLING;
}

static struct cost cost_before(const struct pd_flow_instruction *first, uint32_t at, uint8_t ways)
{
	if (!at)
		return costs[ways & BY_FAR_JUMP	 ? AFTER_FAR_JUMP
			     : ways & BY_FALLING ? AFTER_FALLING
						 : AFTER_BRANCH];
	const struct cost cost = costs[first[at - 1].work];
	if (at > 1 || !(ways & (BY_CONDITIONAL | BY_FAR_JUMP)))
		return cost;
	const struct cost *refill =
		&refills[ways & BY_FAR_JUMP ? BEHIND_FAR_JUMP : BEHIND_CONDITIONAL];
	return (struct cost){ cost.typical * refill->typical, cost.ceiling * refill->ceiling,
			      cost.floor * refill->floor };
}

/* The instructions without samples, which are most, share one term. */
static bool weigh_block(struct pd_likelihood *likelihood, struct pd_block_likelihood *block,
			const struct pd_flow_instruction *first, uint32_t size, uint8_t ways)
{
	float unseen_weight = 0, unseen_cost = 0;
	for (uint32_t i = 0; i < size; i++) {
		const struct cost cost = cost_before(first, i, ways);
		const float samples = (float)first[i].samples;
		if (samples == 0) {
			unseen_weight += cost.ceiling;
			unseen_cost += cost.ceiling * cost.typical;
			continue;
		}
		const float support = cost.floor * samples / (cost.floor + samples);
		block->support += support;
		block->density += samples / (float)size;
		if (!pd_vec_push(&likelihood->terms,
				 (struct pd_term){ cost.ceiling + support,
						   (samples + UNSEEN_SAMPLES) / cost.typical }))
			return false;
	}
	if (unseen_weight != 0 &&
	    !pd_vec_push(&likelihood->terms,
			 (struct pd_term){ unseen_weight,
					   UNSEEN_SAMPLES * unseen_weight / unseen_cost }))
		return false;
	block->end_term = (uint32_t)likelihood->terms.count;
	return true;
}

bool pd_likelihood_gather(const struct pd_flow_graph *graph,
			  const struct pd_flow_function *function, struct pd_likelihood *ret)
{
	const uint32_t count = function->end_block - function->first_block;
	PD_FREE uint8_t *ways = pd_alloc_array(count, sizeof(*ways));
	ret->blocks = pd_alloc_array(count, sizeof(*ret->blocks));
	if (!ways || !ret->blocks)
		return false;
	for (uint32_t i = function->first_edge; i < function->end_edge; i++) {
		const struct pd_flow_edge *edge = &graph->edges.items[i];
		if (edge->to != PD_OUTSIDE)
			ways[edge->to - function->first_block] |= way_of(graph, edge);
	}
	for (uint32_t i = 0; i < count; i++) {
		const struct pd_flow_block *block = &graph->blocks.items[function->first_block + i];
		if (!weigh_block(ret, &ret->blocks[i], &graph->instructions.items[block->first],
				 block->is_padding ? 0 : block->size, ways[i]))
			return false;
	}
	return true;
}

void pd_likelihood_deinit(struct pd_likelihood *likelihood)
{
	pd_vec_free(&likelihood->terms);
	free(likelihood->blocks);
}
