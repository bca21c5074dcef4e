#include "pgo/samples/unsymbolized.h"

#include "object/elf/segments.h"

static uint32_t instruction_at(struct pd_instructions *code, uint64_t address)
{
	const uint32_t offset = pd_offset_of_address(code, address);
	return pd_mark_at(code, offset) & PD_MARK_START ? offset : PD_EXTERNAL;
}

/*
 * Depending on its flags, llvm-profgen counts addresses from one of three bases, and the file does
 * not say which. This takes the one under which the most lines have both ends at instructions.
 */
static uint64_t find_base(const struct pd_recording *recording, struct pd_instructions *code)
{
	const uint64_t bases[] = { pd_elf_code_base(code->elf), 0, pd_elf_image_base(code->elf) };
	size_t best = 0, fitting[PD_COUNT(bases)] = { 0 };
	for (size_t i = 0; i < PD_COUNT(bases); i++) {
		pd_vec_each(line, &recording->unsymbolized) {
			if (line->kind == PD_UNSYMBOLIZED_RUN ||
			    line->kind == PD_UNSYMBOLIZED_BRANCH)
				fitting[i] += instruction_at(code, bases[i] + line->from) &&
					      instruction_at(code, bases[i] + line->to);
		}
		best = fitting[i] > fitting[best] ? i : best;
	}
	return bases[best];
}

void pd_count_unsymbolized(struct pd_sums *sums, const struct pd_recording *recording,
			   bool with_contexts, struct pd_sample_summary *summary)
{
	struct pd_instructions *code = &sums->samples->code;
	const uint64_t base = find_base(recording, code);
	uint32_t context = 0;
	summary->is_unsymbolized = true;
	pd_vec_each(line, &recording->unsymbolized) {
		const uint32_t from = instruction_at(code, base + line->from);
		const uint32_t to = instruction_at(code, base + line->to);
		const bool is_run = line->kind == PD_UNSYMBOLIZED_RUN;
		pd_saturating_add(&summary->branches, line->count);
		if (line->kind == PD_UNSYMBOLIZED_EMPTY_CONTEXT) {
			context = 0;
			summary->with_stacks += !recording->has_named_contexts;
		} else if (line->kind == PD_UNSYMBOLIZED_CALL) {
			context = with_contexts ? pd_sums_context(sums, context, from) : 0;
		} else if (pd_mark_at(code, pd_offset_of_address(code, base + line->to)) ==
			   PD_MARK_STUB) {
			summary->dropped[PD_DROP_ELSEWHERE]++;
		} else if (to && (from || !is_run) &&
			   pd_sums_count(sums, is_run ? &sums->runs : &sums->branches, context,
					 from, to, line->count)) {
			summary->used++;
		} else {
			summary->dropped[PD_DROP_MISMATCH]++;
			pd_saturating_add(&summary->mismatches, line->count);
		}
	}
}
