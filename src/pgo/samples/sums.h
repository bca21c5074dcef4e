/*
 * Adds runs, branches, hits and contexts to a pd_samples, through hash tables that find equal ones.
 * Until pd_sums_finish, the addresses in the pd_samples are 32-bit file offsets, so that two make
 * one key.
 *
 * A long recording has hundreds of millions of branches, so the usual case takes a single look-up:
 * each pair of ends remembers the context it was last counted in, and where that counter is. Only
 * another context needs the second table. Before both comes a small cache of the counters last
 * used.
 */
#pragma once
#include "pgo/samples/samples.h"

/** What is known about one pair of offsets (from, to). */
struct pd_ends {
	uint32_t context; /* the last one that the pair was counted in, or PD_NONE */
	uint32_t count;	  /* the index of its counter in that context */
	bool is_possible; /* the instructions allow such a run or branch */
};

#define PD_RECENT_COUNT_BITS 12

/** The counter of a pair of ends in a context. No pair is 0, so an empty entry matches none. */
struct pd_recent_count {
	uint64_t ends;
	uint32_t context, count;
};

struct pd_count_table {
	struct pd_counts *counts;
	struct pd_u64map by_ends;    /* from a pair of offsets to an index into `ends` */
	struct pd_u64map by_context; /* from a context and that index to an index into `counts` */
	PD_VEC(struct pd_ends) ends;
	struct pd_recent_count recent[1 << PD_RECENT_COUNT_BITS];
};

/** The tables for one binary. If any call fails, it sets out_of_memory. */
struct pd_sums {
	struct pd_samples *samples;
	struct pd_count_table runs, branches;
	struct pd_u64map by_call, by_hit, by_place, by_outside_frame, by_outside_caller;
	PD_VEC(struct pd_file_place) outside; /* see pd_sums_outside */
	struct pd_u64map by_outside;
	bool out_of_memory;
};

/** Starts the sums of `samples`, which is borrowed, and must be empty but for its code. */
struct pd_sums pd_sums_into(struct pd_samples *samples);
void pd_sums_deinit(struct pd_sums *sums);

bool pd_sums_count_slowly(struct pd_sums *sums, struct pd_count_table *table, uint32_t context,
			  uint32_t from, uint32_t to, uint64_t count);

/**
 * Counts a run or a branch. If the instructions do not allow it, it counts nothing and returns
 * false.
 */
PD_INLINE bool pd_sums_count(struct pd_sums *sums, struct pd_count_table *table, uint32_t context,
			     uint32_t from, uint32_t to, uint64_t count)
{
	const uint64_t ends = pd_pair(from, to);
	struct pd_recent_count *recent = &table->recent[(ends + context) * 0x9e3779b97f4a7c15 >>
							(64 - PD_RECENT_COUNT_BITS)];
	if (pd_unlikely(recent->ends != ends || recent->context != context)) {
		const uint32_t number = pd_u64map_get(&table->by_ends, ends);
		if (number == PD_NONE || table->ends.items[number].context != context)
			return pd_sums_count_slowly(sums, table, context, from, to, count);
		*recent =
			(struct pd_recent_count){ ends, context, table->ends.items[number].count };
	}
	pd_saturating_add(&table->counts->items[recent->count].count, count);
	return true;
}

/** The number of the context that is `parent` followed by `call`, which is added if it is new. */
uint32_t pd_sums_context(struct pd_sums *sums, uint32_t parent, uint32_t call);
void pd_sums_hit(struct pd_sums *sums, uint32_t context, uint32_t offset, uint64_t count);
void pd_sums_place(struct pd_sums *sums, uint32_t offset, uint64_t count);

/** A number for a place in another file, which lies past all offsets and can end a branch. */
uint32_t pd_sums_outside(struct pd_sums *sums, struct pd_file_place place);
/** Adds a place outside the binary that was seen after a call. The frame's `call` is an offset. */
void pd_sums_outside_frame(struct pd_sums *sums, struct pd_outside_frame frame);
/** Notes that a stack has the instruction at `offset`, and then a place outside the binary. */
void pd_sums_outside_caller(struct pd_sums *sums, uint32_t offset, struct pd_file_place place);

/** Forgets the hits, with their places and contexts. No run or branch may have been counted. */
void pd_sums_forget_hits(struct pd_sums *sums);

/**
 * Turns offsets into addresses, names the callees in other binaries, and sorts. Nothing can be
 * added after it.
 */
PD_MUST_USE struct pd_error *pd_sums_finish(struct pd_sums *sums);
