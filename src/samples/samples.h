/* The samples of one binary, summed. Memory follows the code that ran, not the recording. */
#pragma once
#include "base/numbering.h"
#include "samples/instructions.h"

/** A straight run of instructions, both ends included, or a taken branch. */
struct pd_count {
	uint64_t from, to; /* offsets while counting, then addresses; 0 is PD_EXTERNAL */
	uint64_t count;
	uint32_t context;
};

/** What is remembered of a pair of offsets, so that most are counted after one look-up. */
struct pd_ends {
	uint32_t context, count; /* the last context that they were counted in, and where */
	bool is_possible;
};

struct pd_counts {
	struct pd_count *items;
	size_t count, capacity;

	/* private */
	struct pd_u64map by_ends, by_context;
	PD_VEC(struct pd_ends) ends;
};

/**
 * Samples without branch records that were taken at one instruction under one call stack. The
 * stack is as recorded: where the function has no frame yet, or none at all, it lacks the last
 * call.
 */
struct pd_hit {
	uint64_t address; /* PD_EXTERNAL: in the PLT or another binary, which `context` called */
	uint64_t count;
	uint32_t context;
};

/**
 * A call stack: a call instruction, and the context that made it. Number 0 is the empty stack. A
 * run of frames in other binaries, between two of this one, is one call at PD_EXTERNAL.
 */
struct pd_context {
	uint64_t call; /* as pd_count.from */
	uint32_t parent;
};

enum pd_drop {
	PD_DROP_ELSEWHERE,
	PD_DROP_NO_BRANCHES,
	PD_DROP_NO_STACK,
	PD_DROP_FRAMELESS,
	PD_DROP_MALFORMED,
	PD_DROP_COUNT
};

/** Follows "N samples dropped: ". */
const char *pd_drop_cause(enum pd_drop drop);

struct pd_sample_account {
	uint64_t used, dropped[PD_DROP_COUNT]; /* samples */
	uint64_t with_stacks;
	uint64_t branches, misfits; /* inside the binary */
	uint64_t broken_runs;	    /* between branches that cannot have followed one another */
	uint64_t nanoseconds;	    /* from the first sample to the last; 0 if unknown */
	bool is_summed;		    /* llvm-profgen's form: `used` counts its lines */
};

/** Branch records give `runs` and `branches`. Other samples give `hits`, for flow/ to fill those.
 */
struct pd_samples {
	struct pd_instructions code;
	struct pd_counts runs, branches;
	PD_VEC(struct pd_hit) hits;	    /* by address; each (address, context) once */
	PD_VEC(struct pd_context) contexts; /* a parent comes before its children */
	struct pd_sample_account account;

	/* private */
	struct pd_u64map by_call;
	bool out_of_memory;
};

void pd_samples_destroy(struct pd_samples *samples);
PD_DEFINE_AUTO(pd_samples)

/* For the readers. A failure sets out_of_memory. */

bool pd_samples_count_slowly(struct pd_samples *samples, struct pd_counts *counts, uint32_t context,
			     uint32_t from, uint32_t to, uint64_t count);

/** False, counting nothing, for a run that a taken branch would have ended. */
PD_INLINE bool pd_samples_count(struct pd_samples *samples, struct pd_counts *counts,
				uint32_t context, uint32_t from, uint32_t to, uint64_t count)
{
	const uint32_t number = pd_u64map_get(&counts->by_ends, pd_pair(from, to));
	if (pd_unlikely(number == PD_NONE || counts->ends.items[number].context != context))
		return pd_samples_count_slowly(samples, counts, context, from, to, count);
	pd_saturating_add(&counts->items[counts->ends.items[number].count].count, count);
	return true;
}

uint32_t pd_samples_context(struct pd_samples *samples, uint32_t parent, uint32_t call);
/** Counts the branches that fit no instruction, and turns offsets into addresses. */
void pd_samples_settle(struct pd_samples *samples);
