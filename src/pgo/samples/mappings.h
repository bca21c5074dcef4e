/*
 * Which file a process had at an address at some time.
 *
 * A process's life is a row of epochs, each with its own address space. An exec starts one, and so
 * does an mmap that replaces another. A sample is looked up in the epoch that holds its time. Say
 * process 7 maps a file at time 10 and forks 8 at time 20, which execs at time 40: then 8 has the
 * file from 20 to 39. Most mmap events fill a hole, and need no epoch: their range has their time.
 */
#pragma once
#include "pgo/perf/recording.h"
#include "pgo/samples/address_space.h"

/** The state of a process from `time` until its next epoch. */
struct pd_epoch {
	uint64_t time;
	struct pd_address_space space;
	bool is_complete; /* `space` lacks nothing, as after an exec */
};

struct pd_epochs {
	struct pd_epoch *items;
	uint32_t count, capacity;
};

/** Zero-initialised is empty. */
struct pd_mappings {
	/*
	 * Text comes in the order of time, so it needs only the latest epoch. But it seldom has
	 * forks or even pids, so an address that the process has not mapped itself is looked up in
	 * `anywhere`. So is that of a sample without a pid in perf.data.
	 */
	bool is_text, lacks_pids;
	struct pd_address_space anywhere; /* the latest mappings, in whichever process */
	struct pd_address_space kernel;	  /* what all processes have */
	struct pd_address_space linked;	  /* where code is taken to be if no event says otherwise */
	struct pd_space_pool pool;

	/* private */
	PD_VEC(struct pd_epochs) processes;
	struct pd_u64map by_pid;

	/* private: the epoch that was entered, and the times for which its answers have held */
	uint32_t pid;
	uint64_t time;
	struct pd_epoch epoch;
	uint64_t from, until; /* `until` is excluded */
};

void pd_mappings_deinit(struct pd_mappings *mappings);

/* These two return false when memory runs out. Changes must come in the order of time. */

/** Adds a range to the process range.pid or, if that is PD_NO_PID, to the kernel. */
PD_MUST_USE bool pd_mappings_map(struct pd_mappings *mappings, struct pd_mapped_range range);
/** Takes a fork or an exec. */
PD_MUST_USE bool pd_mappings_begin(struct pd_mappings *mappings,
				   const struct pd_mapping_change *change);

/** What the process has mapped now, after all the changes so far. */
struct pd_address_space pd_latest_space(const struct pd_mappings *mappings, uint32_t pid);

void pd_mappings_enter_slowly(struct pd_mappings *mappings, uint32_t pid);

/**
 * Selects the process and the time in which pd_mapping_at looks addresses up. False if that may
 * give other ranges than it did before.
 */
static inline bool pd_mappings_enter(struct pd_mappings *mappings, uint32_t pid, uint64_t time)
{
	mappings->time = time;
	if (pd_likely(pid == mappings->pid && time >= mappings->from && time < mappings->until))
		return true;
	pd_mappings_enter_slowly(mappings, pid);
	return false;
}

struct pd_mapping_answer {
	const struct pd_mapped_range *range; /* NULL if nothing is known there */
	bool is_assumed;     /* the process is not known to have the range, but some process has */
	uint64_t start, end; /* the addresses around it for which the answer is the same */
};

struct pd_mapping_answer pd_mapping_at(struct pd_mappings *mappings, uint64_t address);
