/* Where processes had the binary mapped, from perf's mmap events. */
#pragma once
#include "base/u64map.h"
#include "elf/file.h"

struct pd_mapped_range {
	uint64_t start, end; /* end is excluded */
	uint64_t offset;     /* in the file */
	bool is_ours;
};

/** Ascending and disjoint. */
struct pd_address_space {
	struct pd_mapped_range *items;
	size_t count, capacity;
};

struct pd_mappings {
	uint64_t events, matches;
	bool has_other_build; /* a file of our name had another build ID */

	/* private */
	const struct pd_elf *elf;
	char *real_path;
	struct pd_address_space anywhere; /* the binary's latest mappings, in any process */
	PD_VEC(struct pd_address_space) processes;
	struct pd_u64map by_pid;
	struct pd_mapped_range recent; /* the last hit, and in which process: */
	uint64_t recent_pid;
	uint64_t highest; /* of our addresses: libraries and the kernel are often above it */
};

#define PD_NO_PID UINT64_MAX

/** Until an event says otherwise, a program that is not position-independent is where it asks. */
PD_MUST_USE struct pd_error *pd_mappings_init(const struct pd_elf *elf, struct pd_mappings *ret);
void pd_mappings_deinit(struct pd_mappings *mappings);

/** `event` is what follows PERF_RECORD_MMAP in a line. One that does not parse is ignored. */
PD_MUST_USE struct pd_error *pd_mappings_add(struct pd_mappings *mappings, struct pd_bytes event);

uint64_t pd_mapped_offset_slowly(struct pd_mappings *mappings, uint64_t pid, uint64_t address);

/** The offset in the binary, or 0 if the address is not in it. */
static inline uint64_t pd_mapped_offset(struct pd_mappings *mappings, uint64_t pid,
					uint64_t address)
{
	const struct pd_mapped_range *recent = &mappings->recent;
	if (pd_likely(address - recent->start < recent->end - recent->start &&
		      pid == mappings->recent_pid))
		return address - recent->start + recent->offset;
	if (address > mappings->highest)
		return 0;
	return pd_mapped_offset_slowly(mappings, pid, address);
}
