/* The samples of one binary, summed. Memory follows the code that ran, not the recording. */
#pragma once
#include "base/numbering.h"
#include "pgo/samples/instructions.h"

/** A straight run of instructions, both ends included, or a taken branch. */
struct pd_count {
	uint64_t from, to; /* addresses; 0 is PD_EXTERNAL */
	uint64_t count;
	uint32_t context;
};

struct pd_counts {
	struct pd_count *items;
	size_t count, capacity;
};

/**
 * Samples that were taken at one instruction under one call stack. The stack is as recorded: where
 * the function has no frame yet, or none at all, it lacks the last call.
 */
struct pd_hit {
	uint64_t address; /* PD_EXTERNAL: in the PLT or another binary, which `context` called */
	uint64_t count;
	uint32_t context;
};

/** By address, and each (address, context) once. */
struct pd_hits {
	struct pd_hit *items;
	size_t count, capacity;
};

/**
 * A call stack: a call instruction, and the context that made it. Number 0 is the empty stack. A
 * run of frames in other binaries, between two of this one, is one call at PD_EXTERNAL.
 */
struct pd_context {
	uint64_t call; /* as pd_count.from */
	uint32_t parent;
};

enum pd_drop_reason {
	PD_DROP_ELSEWHERE,
	PD_DROP_OTHER_BUILD,
	PD_DROP_OTHER_EVENT,
	PD_DROP_OTHER_PROCESS,
	PD_DROP_NO_BRANCHES,
	PD_DROP_NO_STACK,
	PD_DROP_FRAMELESS,
	PD_DROP_MISMATCH,
	PD_DROP_MALFORMED,
	PD_DROP_COUNT
};

/** Follows "dropped N ". */
const char *pd_drop_reason_text(enum pd_drop_reason drop);

/** Each sample of the recordings is either used or dropped for one cause. */
struct pd_sample_summary {
	uint64_t used, dropped[PD_DROP_COUNT];
	uint64_t with_stacks;
	uint64_t branches,
		mismatches;	 /* with an end in the binary; of summed lines, their counts */
	uint64_t broken_runs;	 /* between branches that cannot have followed one another */
	uint64_t nanoseconds;	 /* from the first sample to the last; 0 if unknown */
	uint64_t inferred_calls; /* indirect ones, whose targets no record or stack shows */
	bool is_unsymbolized;	 /* llvm-profgen's form: `used` counts its lines */
};

uint64_t pd_dropped_samples(const struct pd_sample_summary *summary);

/** Branch records give `runs` and `branches`. Other samples give `hits`, for flow/ to fill those.
 */
struct pd_samples {
	struct pd_instructions code;
	struct pd_counts runs, branches;
	struct pd_hits hits;
	/* Where each used sample was, in the empty context: with branches, at its newest address.
	 */
	struct pd_hits places;
	PD_VEC(struct pd_context) contexts; /* a parent comes before its children */
	union {
		struct pd_sample_summary summary;
		struct pd_sample_summary account; /* the same, until pgo/estimate says summary */
	};
};

void pd_samples_destroy(struct pd_samples *samples);
PD_DEFINE_AUTO(pd_samples)
