/* Where each process had the binary mapped, and when. */
#pragma once
#include "pgo/perf/recording.h"
#include "pgo/samples/address_space.h"

/** A process from some time on. */
struct pd_epoch {
	uint64_t time;
	struct pd_address_space *space;
	bool is_complete; /* it began with an exec, so it has inherited nothing */
};

struct pd_epochs {
	struct pd_epoch *items;
	size_t count, capacity;
};

struct pd_mappings {
	/*
	 * Text is in the order of time, but seldom has forks or even pids. There, what a process
	 * has not mapped itself is looked up in the binary's latest mappings in any process.
	 */
	bool is_text;
	uint64_t remapped; /* times that anonymous memory was taken for the binary's code */

	/* private */
	uint64_t code_start, code_end; /* as offsets */
	bool is_program;
	struct pd_space_pool pool;
	struct pd_address_space *anywhere, *kernel;
	PD_VEC(struct pd_epochs) processes;
	struct pd_u64map by_pid;
	uint64_t highest; /* of our addresses: libraries and the kernel are often above it */

	/* private: the process that was entered, and the last range that was found in it */
	uint32_t pid;
	struct pd_epoch epoch;
	uint64_t duration; /* of the epoch; 0 if none is entered */
	struct pd_mapped_range recent;
};

/** Until an event says otherwise, a program that is not position-independent is where it asks. */
PD_MUST_USE struct pd_error *pd_mappings_init(const struct pd_elf *elf, struct pd_mappings *ret);
void pd_mappings_deinit(struct pd_mappings *mappings);

/** `kind` is that of the file, for a mapping. False when memory runs out. */
PD_MUST_USE bool pd_mappings_change(struct pd_mappings *mappings,
				    const struct pd_mapping_change *change, enum pd_file_kind kind);
/** Maps the binary into every process, `slide` from where it was linked. */
PD_MUST_USE bool pd_mappings_add_kernel(struct pd_mappings *mappings, const struct pd_elf *elf,
					uint64_t slide, enum pd_file_kind kind);

void pd_mappings_enter_slowly(struct pd_mappings *mappings, uint32_t pid, uint64_t time);

/** Chooses the process that the calls below are about. */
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
	range = address > mappings->highest ? NULL : pd_mapping_at(mappings, address);
	return range && pd_is_the_binary(range->kind) ? address - range->bias : 0;
}
