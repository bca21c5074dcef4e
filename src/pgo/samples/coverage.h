/* How often each address ran, in all contexts together. */
#pragma once
#include "pgo/samples/samples.h"

/** Each address from this one up to the next step's ran `count` times. */
struct pd_step {
	uint64_t address, count;
};

struct pd_coverage {
	PD_VEC(struct pd_step) steps;
	uint64_t hottest; /* the highest count */
};

PD_MUST_USE struct pd_error *pd_coverage_of(const struct pd_samples *samples,
					    struct pd_coverage *ret);
void pd_coverage_deinit(struct pd_coverage *coverage);

static inline uint64_t pd_coverage_at(const struct pd_coverage *coverage, uint64_t address)
{
	const size_t started = pd_vec_count_up_to(&coverage->steps, address);
	return started ? coverage->steps.items[started - 1].count : 0;
}
