#include "samples/samples.h"

const char *pd_drop_cause(enum pd_drop drop)
{
	static const char *const causes[PD_DROP_COUNT] = {
		[PD_DROP_ELSEWHERE] = "in other binaries or the kernel",
		[PD_DROP_NO_BRANCHES] = "without a branch stack",
		[PD_DROP_NO_STACK] = "without a call stack",
		[PD_DROP_FRAMELESS] =
			"in a prologue or epilogue, where the call stack is unreliable",
		[PD_DROP_MALFORMED] = "malformed or cut off",
	};
	return causes[drop];
}

static void counts_deinit(struct pd_counts *counts)
{
	pd_vec_free(counts);
	pd_vec_free(&counts->ends);
	pd_u64map_deinit(&counts->by_ends);
	pd_u64map_deinit(&counts->by_context);
}

void pd_samples_destroy(struct pd_samples *samples)
{
	if (!samples)
		return;
	pd_instructions_deinit(&samples->code);
	counts_deinit(&samples->runs);
	counts_deinit(&samples->branches);
	pd_vec_free(&samples->hits);
	pd_vec_free(&samples->contexts);
	pd_u64map_deinit(&samples->by_call);
	free(samples);
}

static struct pd_ends *add_ends(struct pd_samples *samples, struct pd_counts *counts, uint32_t from,
				uint32_t to)
{
	const struct pd_ends ends = {
		.context = PD_NONE,
		.is_possible =
			counts != &samples->runs || pd_runs_through(&samples->code, from, to),
	};
	/* A sparse table, because the cost of a look-up is in its collisions. */
	if (!pd_vec_reserve(&counts->ends, 1) ||
	    !pd_u64map_reserve(&counts->by_ends, 8 * counts->ends.count) ||
	    pd_u64map_number(&counts->by_ends, pd_pair(from, to)) == PD_NONE)
		return NULL;
	counts->ends.items[counts->ends.count++] = ends;
	return pd_vec_last(&counts->ends);
}

static bool enter_context(struct pd_counts *counts, struct pd_ends *ends, struct pd_count first)
{
	if (!pd_vec_reserve(counts, 1))
		return false;
	const uint32_t number = (uint32_t)(ends - counts->ends.items);
	const uint32_t index =
		pd_u64map_number(&counts->by_context, pd_pair(first.context, number));
	if (index == counts->count)
		counts->items[counts->count++] = first;
	if (index != PD_NONE)
		*ends = (struct pd_ends){ first.context, index, true };
	return index != PD_NONE;
}

bool pd_samples_count_slowly(struct pd_samples *samples, struct pd_counts *counts, uint32_t context,
			     uint32_t from, uint32_t to, uint64_t count)
{
	const uint32_t number = pd_u64map_get(&counts->by_ends, pd_pair(from, to));
	struct pd_ends *ends = pd_likely(number != PD_NONE) ? &counts->ends.items[number]
							    : add_ends(samples, counts, from, to);
	if (ends && !ends->is_possible)
		return false;
	if (ends && (ends->context == context ||
		     enter_context(counts, ends, (struct pd_count){ from, to, 0, context })))
		pd_saturating_add(&counts->items[ends->count].count, count);
	else
		samples->out_of_memory = true;
	return true;
}

uint32_t pd_samples_context(struct pd_samples *samples, uint32_t parent, uint32_t call)
{
	const uint32_t number = pd_u64map_number(&samples->by_call, pd_pair(parent, call));
	samples->out_of_memory |= number >= PD_NONE - 1;
	if (!samples->out_of_memory && number + 1 == samples->contexts.count)
		samples->out_of_memory =
			!pd_vec_push(&samples->contexts, (struct pd_context){ call, parent });
	return samples->out_of_memory ? 0 : number + 1;
}

static bool fits(const struct pd_instructions *code, const struct pd_count *branch)
{
	const struct pd_instruction instruction =
		pd_arch_decode(&code->arch, pd_code_at(code->elf, branch->from), branch->from);
	return pd_has_target(instruction.kind) ? instruction.target == branch->to
					       : instruction.kind != PD_INSN_OTHER;
}

static void make_addresses(const struct pd_instructions *code, struct pd_counts *counts)
{
	pd_vec_each(count, counts) {
		count->from = pd_address_of_offset(code, (uint32_t)count->from);
		count->to = pd_address_of_offset(code, (uint32_t)count->to);
	}
}

void pd_samples_settle(struct pd_samples *samples)
{
	make_addresses(&samples->code, &samples->runs);
	make_addresses(&samples->code, &samples->branches);
	pd_vec_each(context, &samples->contexts)
		context->call = pd_address_of_offset(&samples->code, (uint32_t)context->call);
	pd_vec_each(branch, &samples->branches) {
		if (!branch->from)
			continue;
		pd_saturating_add(&samples->account.branches, branch->count);
		if (fits(&samples->code, branch))
			continue;
		pd_saturating_add(&samples->account.misfits, branch->count);
		branch->count = 0;
	}
}
