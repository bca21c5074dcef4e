/* The functions of other binaries that come right after a call of this one on a call stack. */
#pragma once
#include "pgo/estimate/graph.h"
#include "pgo/samples/samples.h"

struct pd_outside_function {
	struct pd_bytes name;
	uint32_t slot;		       /* the vtable slot that holds it, or 0 */
	uint32_t first_jump, end_jump; /* its tail calls, as a range of `jumps` */
	double entries;		       /* roughly, in the unit of the graph's counts */
};

struct pd_outside_jump {
	struct pd_bytes callee; /* empty if the jump is indirect */
	uint32_t slot;
};

/** Zero-initialised is empty. */
struct pd_outside {
	PD_VEC(struct pd_outside_function) functions;
	PD_VEC(struct pd_outside_jump) jumps;
};

static inline void pd_outside_deinit(struct pd_outside *outside)
{
	pd_vec_free(&outside->functions);
	pd_vec_free(&outside->jumps);
}
