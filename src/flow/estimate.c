/* A block's count is its samples for each instruction, and a direct call runs as often as it. */
#include "flow/estimate.h"

/* So that a long block with one sample does not round to 0. */
#define COUNTS_PER_SAMPLE 100

struct step {
	uint64_t address;
	struct pd_instruction instruction;
	bool starts_block;
};

struct estimator {
	struct pd_samples *samples;
	bool with_contexts;
	PD_VEC(struct step) steps;    /* of one function */
	PD_VEC(struct pd_hit) shares; /* of one block; `address` holds the context */
};

static void estimator_deinit(struct estimator *estimator)
{
	pd_vec_free(&estimator->steps);
	pd_vec_free(&estimator->shares);
}

static bool find_blocks(struct estimator *estimator, const struct pd_piece *piece)
{
	const struct pd_instructions *code = &estimator->samples->code;
	const struct pd_bytes bytes = pd_piece_code(&code->map, piece);
	estimator->steps.count = 0;
	bool has_ended = true;
	for (size_t at = 0; at < bytes.size;) {
		const struct pd_instruction instruction =
			pd_arch_decode(&code->arch, pd_bytes_skip(bytes, at), piece->start + at);
		if (!pd_vec_push(&estimator->steps,
				 (struct step){ piece->start + at, instruction, has_ended }))
			return false;
		has_ended = instruction.kind != PD_INSN_OTHER && !pd_is_call(instruction.kind);
		at += instruction.size;
	}
	pd_vec_each(step, &estimator->steps) {
		const struct pd_instruction *jump = &step->instruction;
		if (!pd_is_jump(jump->kind) || !pd_has_target(jump->kind))
			continue;
		const size_t at = pd_vec_count_below(&estimator->steps, jump->target);
		if (at < estimator->steps.count &&
		    estimator->steps.items[at].address == jump->target)
			estimator->steps.items[at].starts_block = true;
	}
	return true;
}

static bool add_block(struct pd_samples *samples, const struct step *first, const struct step *last,
		      uint32_t context, uint64_t hits)
{
	const pd_u128 size = (pd_u128)(last - first) + 1;
	const pd_u128 rounded = ((pd_u128)hits * COUNTS_PER_SAMPLE + size - 1) / size;
	const uint64_t count = (uint64_t)PD_MIN(rounded, UINT64_MAX);
	for (const struct step *step = first; step <= last; step++) {
		const struct pd_count call = { step->address, step->instruction.target, count,
					       context };
		if (step->instruction.kind == PD_INSN_CALL &&
		    (pd_mark_at(&samples->code, pd_offset_of_address(&samples->code, call.to)) &
		     PD_MARK_START) &&
		    !pd_vec_push(&samples->branches, call))
			return false;
	}
	return pd_vec_push(&samples->runs,
			   (struct pd_count){ first->address, last->address, count, context });
}

/* Takes the hits of the block that holds hit number *next. */
static bool count_block(struct estimator *estimator, size_t *next)
{
	struct pd_samples *samples = estimator->samples;
	const struct step *steps = estimator->steps.items;
	size_t first =
		pd_vec_count_up_to(&estimator->steps, samples->hits.items[*next].address) - 1;
	size_t last = first;
	while (!steps[first].starts_block)
		first--;
	while (last + 1 < estimator->steps.count && !steps[last + 1].starts_block)
		last++;
	const uint64_t end = steps[last].address + steps[last].instruction.size;
	estimator->shares.count = 0;
	for (; *next < samples->hits.count && samples->hits.items[*next].address < end; ++*next) {
		struct pd_hit share = samples->hits.items[*next];
		share.address = share.context = estimator->with_contexts ? share.context : 0;
		if (!pd_vec_push(&estimator->shares, share))
			return false;
	}
	if (!pd_vec_sort_by_key(&estimator->shares))
		return false;
	pd_vec_each(share, &estimator->shares) {
		if (share != pd_vec_last(&estimator->shares) && share[1].context == share->context)
			pd_saturating_add(&share[1].count, share->count);
		else if (!add_block(samples, &steps[first], &steps[last], share->context,
				    share->count))
			return false;
	}
	return true;
}

struct pd_error *pd_estimate_counts(struct pd_binary *binary, struct pd_samples *samples,
				    bool with_contexts)
{
	(void)binary;
	PD_SCOPED(estimator) estimator = { .samples = samples, .with_contexts = with_contexts };
	const struct pd_piece *decoded = NULL;
	for (size_t next = pd_vec_count_up_to(&samples->hits, PD_EXTERNAL);
	     next < samples->hits.count;) {
		const struct pd_piece *piece =
			pd_piece_at(&samples->code.map, samples->hits.items[next].address);
		if ((piece != decoded && !find_blocks(&estimator, piece)) ||
		    !count_block(&estimator, &next))
			return pd_no_memory();
		decoded = piece;
	}
	return NULL;
}
