/*
 * The samples of one binary, summed, so that memory grows with the code that ran and not with the
 * length of the recordings. These words are used throughout pgo/:
 *
 *    run       instructions that executed in a row, with no taken branch; llvm-profgen's "range"
 *    branch    a taken branch, call or return
 *    hit       a sample that has only an address, as a timer gives
 *    context   the chain of calls under which code ran
 */
#pragma once
#include "base/numbering.h"
#include "pgo/samples/events.h"
#include "pgo/samples/instructions.h"

/** An address in any file of the recordings. binaries.h finds its binary and its function. */
struct pd_file_place {
	uint32_t file;	 /* an index into the files of pd_binaries, or PD_NONE if it is unknown */
	uint32_t offset; /* in the file as it was mapped */
};

#define PD_NO_PLACE ((struct pd_file_place){ PD_NONE, 0 })

/** How often a run or a branch executed. Of a run, `to` is the start of its last instruction. */
struct pd_count {
	uint64_t from, to; /* addresses, or PD_EXTERNAL for a place outside the binary */
	uint64_t count;
	uint32_t context;
	/* Of a branch to PD_EXTERNAL: 0, or 1 plus an index of `outside_callees`. */
	uint32_t callee;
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

/** Sorted by address, with each pair of address and context once. */
struct pd_hits {
	struct pd_hit *items;
	size_t count, capacity;
};

/**
 * A call stack, as its innermost call and the context in which that call was made. Context 0 is the
 * empty stack. Consecutive frames in other binaries, between two frames of this one, are a single
 * call at PD_EXTERNAL.
 */
struct pd_context {
	uint64_t call; /* the address of the call instruction */
	uint32_t parent;
};

/** A place outside the binary that comes right after one of its calls on the stacks of hits. */
struct pd_outside_frame {
	uint64_t call;
	struct pd_file_place place; /* the sampled instruction, or the last byte of a call */
	double samples;
	bool is_innermost;
};

/** An instruction of the binary whose next frame outwards, on the stack of a hit, is not in it. */
struct pd_outside_caller {
	uint64_t address;
	uint32_t caller; /* the same for equal return addresses; PD_EXTERNAL if there is none */
};

/** Why a sample was not counted. pd_drop_reason_text describes each. */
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

/** Words that complete "dropped N ...". */
const char *pd_drop_reason_text(enum pd_drop_reason drop);

/** What became of the samples. Each is either used, or dropped for exactly one reason. */
struct pd_sample_summary {
	uint64_t used, dropped[PD_DROP_COUNT];
	uint64_t with_stacks; /* samples in the binary that have a call stack */
	/* The branches with an end in the binary, and those of them that contradict its code. */
	uint64_t branches, mismatches;
	uint64_t broken_runs; /* runs between two branches that cannot have followed one another */
	uint64_t nanoseconds; /* from the first sample to the last; 0 if unknown */
	/* The estimate has indirect calls that ran, and for which it found no target. */
	bool has_open_calls;
	uint64_t precise; /* used hits that have the address of the instruction which caused them */
	enum pd_quantity quantity;
	bool has_callchains;  /* perf recorded with -g, even if no sample has a stack */
	bool is_unsymbolized; /* then `used` and `dropped` count lines, not samples */
};

uint64_t pd_dropped_samples(const struct pd_sample_summary *summary);
void pd_add_summary(struct pd_sample_summary *total, const struct pd_sample_summary *part);

/**
 * Samples with branch records give `runs` and `branches`. Other samples give `hits`, from which
 * pgo/estimate works out the runs and branches.
 */
struct pd_samples {
	struct pd_binaries *binaries; /* all those of the recordings, which own these samples */
	uint32_t number;	      /* of this binary in their list */
	struct pd_instructions code;
	struct pd_counts runs, branches;
	struct pd_hits hits;
	/*
	 * Where the used samples were taken, without contexts. Of branch records, the newest
	 * address.
	 */
	struct pd_hits places;
	PD_VEC(struct pd_context) contexts; /* a parent comes before its children */
	PD_VEC(struct pd_outside_frame) outside_frames;
	PD_VEC(struct pd_outside_caller) outside_callers;
	PD_VEC(struct pd_bytes) outside_callees; /* names that `binaries` owns */
	struct pd_sample_summary summary;
};

/**
 * Turns the counts from sums of periods back into numbers of samples. It divides them by the mean
 * period, which is `weight` over `count`.
 */
void pd_samples_rescale(struct pd_samples *samples, uint64_t count, uint64_t weight);

/** Sums the hits into `places`, once they are sorted and rescaled. False without memory. */
PD_MUST_USE bool pd_samples_place_hits(struct pd_samples *samples);

void pd_samples_destroy(struct pd_samples *samples);
PD_DEFINE_AUTO(pd_samples)
