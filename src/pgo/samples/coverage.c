/*
 * Runs overlap, and an address ran as often as all the runs that cover it. A sweep over their
 * sorted ends turns them into steps: 10-19 three times and 15-29 twice give 3 from 10, 5 from 15, 2
 * from 20 and 0 from 30.
 */
#include "pgo/samples/coverage.h"

struct bound {
	uint64_t address, count;
	bool is_end;
};

struct pd_error *pd_coverage_of(const struct pd_samples *samples, struct pd_coverage *ret)
{
	PD_FREE_VEC PD_VEC(struct bound) bounds = { 0 };
	if (!pd_vec_reserve(&bounds, 2 * samples->runs.count))
		return pd_no_memory();
	pd_vec_each(run, &samples->runs) {
		bounds.items[bounds.count++] = (struct bound){ run->from, run->count, false };
		bounds.items[bounds.count++] = (struct bound){ run->to + 1, run->count, true };
	}
	if (!pd_vec_sort_by_key(&bounds))
		return pd_no_memory();
	pd_u128 level = 0;
	for (size_t i = 0; i < bounds.count; i++) {
		const struct bound *bound = &bounds.items[i];
		level = bound->is_end ? level - bound->count : level + bound->count;
		if (i + 1 < bounds.count && bound[1].address == bound->address)
			continue;
		const struct pd_step step = { bound->address, (uint64_t)PD_MIN(level, UINT64_MAX) };
		if (!pd_vec_push(&ret->steps, step))
			return pd_no_memory();
		ret->hottest = PD_MAX(ret->hottest, step.count);
	}
	return NULL;
}

void pd_coverage_deinit(struct pd_coverage *coverage)
{
	pd_vec_free(&coverage->steps);
}
