/*
 * Translates an address that a process saw at some time into an offset in the binary.
 *
 * Each mmap, fork or exec starts a new epoch of its process, with a snapshot of the address space.
 * A sample is looked up in the epoch that holds its time. Say process 7 maps the binary at time 10
 * and forks 8 at time 20, which execs at time 40: then a sample of 8 is in the binary from 20 to
 * 39.
 */
#pragma once
#include "pgo/perf/recording.h"
#include "pgo/samples/address_space.h"

/** The state of a process from `time` until its next epoch. */
struct pd_epoch {
	uint64_t time;
	struct pd_address_space *space;
	bool is_complete; /* `space` lacks nothing, as after an exec */
};

struct pd_epochs {
	struct pd_epoch *items;
	size_t count, capacity;
};

struct pd_mappings {
	/*
	 * Text comes in the order of time, so it needs only the latest epoch. But it seldom has
	 * forks or even pids, so an address that the process has not mapped itself is looked up in
	 * `anywhere`.
	 */
	bool is_text;
	uint64_t remapped; /* times that anonymous memory was taken for the binary's code */

	/* private */
	uint64_t code_start, code_end; /* the file offsets between which the binary has its code */
	bool is_program;	       /* not a shared library */
	struct pd_space_pool pool;
	struct pd_address_space *anywhere; /* the binary's latest mappings, in whichever process */
	struct pd_address_space *kernel; /* if the binary is the kernel, which all processes have */
	PD_VEC(struct pd_epochs) processes;
	struct pd_u64map by_pid;
	uint64_t binary_end; /* the binary was never mapped from here up, which saves most searches
			      */

	/* private: a cache of the epoch that was entered, and of the binary's last range in it */
	uint32_t pid;
	struct pd_epoch epoch;
	uint64_t duration; /* of the epoch; 0 if none is entered */
	struct pd_mapped_range recent;
};

/** A program that is not position-independent starts out mapped at its link-time addresses. */
PD_MUST_USE struct pd_error *pd_mappings_init(const struct pd_elf *elf, struct pd_mappings *ret);
void pd_mappings_deinit(struct pd_mappings *mappings);

/** For an mmap, `kind` says how its file relates to the binary. False when memory runs out. */
PD_MUST_USE bool pd_mappings_change(struct pd_mappings *mappings,
				    const struct pd_mapping_change *change, enum pd_file_kind kind);
/** Maps the binary into every process, `slide` from where it was linked. */
PD_MUST_USE bool pd_mappings_add_kernel(struct pd_mappings *mappings, const struct pd_elf *elf,
					uint64_t slide, enum pd_file_kind kind);

void pd_mappings_enter_slowly(struct pd_mappings *mappings, uint32_t pid, uint64_t time);

/** Selects the process and the time in which the next two functions look addresses up. */
static inline void pd_mappings_enter(struct pd_mappings *mappings, uint32_t pid, uint64_t time)
{
	if (pid != mappings->pid || time - mappings->epoch.time >= mappings->duration)
		pd_mappings_enter_slowly(mappings, pid, time);
}

/** NULL if nothing is known there. Of perf.data, only what concerns the binary is kept. */
const struct pd_mapped_range *pd_mapping_at(struct pd_mappings *mappings, uint64_t address);

/** The offset in the binary, or 0 if the address is not in it. */
static inline uint64_t pd_mapped_offset(struct pd_mappings *mappings, uint64_t address)
{
	const struct pd_mapped_range *range = &mappings->recent;
	if (pd_likely(address - range->start < range->end - range->start))
		return address - range->bias;
	range = address >= mappings->binary_end ? NULL : pd_mapping_at(mappings, address);
	return range && pd_is_the_binary(range->kind) ? address - range->bias : 0;
}
