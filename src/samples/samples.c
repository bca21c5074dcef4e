#include "samples/samples.h"

#include "base/numbering.h"

const char *pd_drop_cause(enum pd_drop drop)
{
	static const char *const causes[PD_DROP_COUNT] = {
		[PD_DROP_ELSEWHERE] = "in other binaries or the kernel",
		[PD_DROP_NO_BRANCHES] = "without a branch stack",
		[PD_DROP_NO_STACK] = "without a call stack",
		[PD_DROP_FRAMELESS] = "in a prologue or epilogue, where the call stack is unreliable",
		[PD_DROP_MALFORMED] = "malformed or cut off",
	};
	return causes[drop];
}

static void counts_deinit(struct pd_counts *counts)
{
	pd_vec_free(counts);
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
	pd_vec_free(&samples->contexts);
	pd_u64map_deinit(&samples->by_call);
	free(samples);
}

void pd_samples_count(struct pd_samples *samples, struct pd_counts *counts, uint32_t context,
		      uint32_t from, uint32_t to, uint64_t count)
{
	const uint32_t ends = pd_u64map_number(&counts->by_ends, pd_pair(from, to));
	const uint32_t index = pd_u64map_number(&counts->by_context, pd_pair(context, ends));
	samples->out_of_memory |= ends == PD_NONE || index == PD_NONE;
	if (pd_unlikely(samples->out_of_memory))
		return;
	if (index < counts->count)
		pd_saturating_add(&counts->items[index].count, count);
	else
		samples->out_of_memory = !pd_vec_push(counts, (struct pd_count){ from, to, count, context });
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
