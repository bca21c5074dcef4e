#include "pgo/samples/stubs.h"

PD_INLINE bool is_in_stub(struct pd_samples *samples, uint32_t end, const struct pd_branch *branch)
{
	return pd_likely(end != PD_EXTERNAL) ? samples->code.marks[end] & PD_MARK_PASSES_ON
					     : pd_is_own_plt(samples, branch->outside);
}

/* A PLT with symbols counts as own code, and a call that leaves through it stays a branch to it. */
static bool leaves_by_plt(const struct pd_instructions *code, const struct pd_branch *branch)
{
	return branch->to == PD_EXTERNAL &&
	       pd_is_plt_section(
		       pd_elf_section_at(code->elf, pd_address_of_offset(code, branch->from)));
}

/* Makes `newer` start where `older` does, if one stub lies between the two. */
static bool join(struct pd_samples *samples, struct pd_branch *newer, const struct pd_branch *older)
{
	if (!is_in_stub(samples, newer->from, newer) || leaves_by_plt(&samples->code, newer) ||
	    (older->from == PD_EXTERNAL && newer->to == PD_EXTERNAL))
		return false;
	newer->from = older->from;
	if (older->from == PD_EXTERNAL)
		newer->outside = older->outside;
	return true;
}

void pd_join_stubs(struct pd_samples *samples, struct pd_sample *sample)
{
	if (pd_likely(!sample->leaves_plt && !samples->code.has_met_stub))
		return;
	struct pd_branch *kept = sample->branches.items;
	const struct pd_branch *end = kept + sample->branches.count;
	for (const struct pd_branch *older = kept + 1; older < end; older++) {
		if (!is_in_stub(samples, older->to, older) || !join(samples, kept, older))
			*++kept = *older;
	}
	sample->branches.count = (size_t)(kept - sample->branches.items) + 1;
}
