/* The functions of other binaries that come right after a call of this one on a call stack. */
#pragma once
#include "pgo/estimate/graph.h"
#include "pgo/samples/samples.h"

/** A function that is entered this often, in the unit of the graph's counts, gets a sample. */
#define PD_ENTRIES_TO_BE_SAMPLED 4.0

struct pd_outside_function {
	const struct pd_symbol *symbol;
	uint32_t slot;		       /* the vtable slot that holds it, or 0 */
	uint32_t first_jump, end_jump; /* a range of `jumps` */
	double entries;		       /* roughly, in the unit of the graph's counts */
	bool is_resolver;	       /* see pd_is_ifunc_resolver */
	bool is_jumped_to; /* by a tail call of its binary; known only if it is seldom entered */
};

/** A tail call, or a call that is made without a frame. */
struct pd_outside_jump {
	struct pd_bytes callee; /* empty if it is indirect */
	uint32_t slot;
	bool is_call;
};

/** Where one of samples->outside_frames is. */
struct pd_outside_place {
	uint32_t function; /* PD_NONE if it has none that could be named */
	bool has_frame;
};

struct pd_outside {
	PD_VEC(struct pd_outside_function) functions;
	PD_VEC(struct pd_outside_jump) jumps;
	struct pd_outside_place *frames;
};

/**
 * Decodes the functions that samples->outside_frames lie in. `ret` starts zeroed, and may be
 * deinitialised even after a failure.
 */
PD_MUST_USE struct pd_error *pd_outside_find(const struct pd_samples *samples,
					     struct pd_outside *ret);
void pd_outside_deinit(struct pd_outside *outside);
