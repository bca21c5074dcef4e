#include "pgo/samples/unwind.h"

#include <assert.h>

#include "pgo/samples/stubs.h"

/*
 * Counts the run between two branches. False if they cannot have followed one another, which means
 * that branches were lost in between.
 */
PD_INLINE bool count_run(struct pd_sums *sums, uint32_t context, uint32_t first, uint32_t last,
			 const struct pd_sample *sample)
{
	if (first == PD_EXTERNAL || last == PD_EXTERNAL)
		return first == last;
	if (pd_sums_count(sums, &sums->runs, context, first, last, sample->weight))
		return true;
	pd_saturating_add(&sample->summary->broken_runs, sample->repeat);
	return false;
}

/*
 * Counts a branch out of the binary. If it goes to the PLT, the code names its callee. Otherwise
 * the place that it went to is kept, to be named later.
 */
static void count_exit(struct pd_sums *sums, uint32_t context, const struct pd_branch *branch,
		       const struct pd_sample *sample)
{
	const enum pd_instruction_kind kind = pd_kind_at(&sums->samples->code, branch->from);
	if (!pd_is_call(kind) && !pd_is_jump(kind))
		return;
	/* Where a direct branch goes to the PLT, the code itself names the callee. */
	const uint32_t to = !pd_is_indirect(kind) && pd_is_own_plt(sums->samples, branch->outside)
				    ? PD_EXTERNAL
				    : pd_sums_outside(sums, branch->outside);
	pd_sums_count(sums, &sums->branches, context, branch->from, to, sample->weight);
}

PD_INLINE void count_branch(struct pd_sums *sums, uint32_t context, const struct pd_branch *branch,
			    const struct pd_sample *sample)
{
	if (pd_unlikely(branch->to == PD_EXTERNAL))
		count_exit(sums, context, branch, sample);
	else if (!pd_sums_count(sums, &sums->branches, branch->from == PD_EXTERNAL ? 0 : context,
				branch->from, branch->to, sample->weight))
		pd_saturating_add(&sample->summary->mismatches, sample->repeat);
}

void pd_count_flat(struct pd_sums *sums, struct pd_sample *sample)
{
	pd_join_stubs(sums->samples, sample);
	const struct pd_branch *branches = sample->branches.items;
	for (size_t i = 0; i < sample->branches.count; i++) {
		if (i)
			count_run(sums, 0, branches[i].to, branches[i - 1].from, sample);
		count_branch(sums, 0, &branches[i], sample);
	}
}

/*
 * Consecutive frames in other binaries become one call. A return address that follows no call shows
 * that the unwinder went astray, so the frames from there outwards are ignored.
 */
uint32_t pd_context_of_stack(struct pd_sums *sums, const struct pd_sample *sample)
{
	assert(sample->stack.count);
	const uint32_t *stack = sample->stack.items;
	size_t depth = 1;
	while (depth < sample->stack.count &&
	       (stack[depth] == PD_EXTERNAL || pd_call_before(&sums->samples->code, stack[depth])))
		depth++;
	uint32_t context = 0;
	while (--depth) {
		if (stack[depth] != PD_EXTERNAL)
			context = pd_sums_context(
				sums, context, pd_call_before(&sums->samples->code, stack[depth]));
		else if (context && stack[depth - 1] != PD_EXTERNAL)
			context = pd_sums_context(sums, context, PD_EXTERNAL);
	}
	return context;
}

void pd_note_outside_frames(struct pd_sums *sums, const struct pd_sample *sample)
{
	const uint32_t *stack = sample->stack.items;
	for (size_t i = 0; i + 1 < sample->stack.count; i++) {
		if (stack[i] != PD_EXTERNAL || stack[i + 1] == PD_EXTERNAL)
			continue;
		struct pd_outside_frame frame = {
			.call = pd_call_before(&sums->samples->code, stack[i + 1]),
			.place = sample->places.items[i],
			.samples = (double)sample->weight,
			.is_innermost = !i,
		};
		if (frame.call == PD_EXTERNAL)
			return;
		/* A stub of the PLT only passes a call on, to code that has samples of its own. */
		if (frame.is_innermost && pd_is_own_plt(sums->samples, frame.place))
			continue;
		frame.place.offset -= !frame.is_innermost;
		pd_sums_outside_frame(sums, frame);
	}
}

void pd_note_outside_callers(struct pd_sums *sums, const struct pd_sample *sample)
{
	const uint32_t *stack = sample->stack.items;
	for (size_t i = 0; i < sample->stack.count; i++) {
		const bool is_last = i + 1 == sample->stack.count;
		if (stack[i] == PD_EXTERNAL || (!is_last && stack[i + 1] != PD_EXTERNAL))
			continue;
		const uint32_t offset =
			i ? pd_call_before(&sums->samples->code, stack[i]) : stack[0];
		if (offset == PD_EXTERNAL)
			return;
		pd_sums_outside_caller(sums, offset,
				       is_last ? PD_NO_PLACE : sample->places.items[i + 1]);
	}
}

/* The call that entered the sampled function, or PD_EXTERNAL if the branches do not show it. */
static uint32_t call_not_returned_from(struct pd_instructions *code, const struct pd_sample *sample)
{
	size_t returns = 0;
	pd_vec_each(branch, &sample->branches) {
		if (branch->from == PD_EXTERNAL || branch->to == PD_EXTERNAL)
			break;
		const enum pd_instruction_kind kind = pd_kind_at(code, branch->from);
		returns += kind == PD_INSN_RETURN;
		/* i386 code calls the next instruction to learn its address, and never returns. */
		if (pd_is_call(kind) && !returns--)
			return pd_call_before(code, branch->to) == branch->from ? PD_EXTERNAL
										: branch->from;
	}
	return PD_EXTERNAL;
}

/* If the sampled function has no frame, the stack lacks the call into it. */
static uint32_t context_of_sample(struct pd_sums *sums, const struct pd_sample *sample)
{
	const uint32_t context = pd_context_of_stack(sums, sample);
	const uint32_t call = call_not_returned_from(&sums->samples->code, sample);
	return call == PD_EXTERNAL || sums->samples->contexts.items[context].call == call
		       ? context
		       : pd_sums_context(sums, context, call);
}

/* The context before the branch was taken, given the one after it. */
static uint32_t undo(struct pd_sums *sums, uint32_t context, struct pd_branch branch)
{
	const enum pd_instruction_kind kind = pd_kind_at(&sums->samples->code, branch.from);
	const bool is_external = branch.from == PD_EXTERNAL;
	const uint32_t call = kind == PD_INSN_RETURN || is_external
				      ? pd_call_before(&sums->samples->code, branch.to)
				      : 0;
	if (kind == PD_INSN_RETURN || call)
		return pd_sums_context(sums, context, call);
	/* If the stack lacks this call, it was taken before the callee had a frame. */
	const struct pd_context *top = &sums->samples->contexts.items[context];
	return (pd_is_call(kind) || is_external) && context && top->call == branch.from
		       ? top->parent
		       : context;
}

void pd_count_in_context(struct pd_sums *sums, struct pd_sample *sample)
{
	pd_join_stubs(sums->samples, sample);
	const struct pd_branch *branches = sample->branches.items;
	uint32_t context = context_of_sample(sums, sample);
	/*
	 * Once branches are missing, the older ones have an unknown context, and get the empty one.
	 */
	bool is_on_track = true;
	for (size_t i = 0; i < sample->branches.count; i++) {
		if (i && !count_run(sums, context, branches[i].to, branches[i - 1].from, sample))
			is_on_track = false;
		context = is_on_track ? undo(sums, context, branches[i]) : 0;
		count_branch(sums, context, &branches[i], sample);
	}
}
