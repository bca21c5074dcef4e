/*
 * Encodes a file's probes again, at absolute addresses, after passing them through an address map.
 */
#pragma once
#include "base/sink.h"
#include "edit/address_map.h"
#include "probes/records/probes.h"

/** What happens to a probe that no rule covers. */
enum pd_unmapped {
	PD_UNMAPPED_KEEP,
	PD_UNMAPPED_DELETE,
	PD_UNMAPPED_ERROR
};

/**
 * What to relocate, and how. Everything is borrowed. Probes whose address is not certain are
 * written as deleted, so a caller that does not want that must refuse beforehand.
 */
struct pd_relocation {
	const struct pd_probes *probes;
	/* The maps for block probes and for call probes. They may be the same map, or both NULL. */
	const struct pd_address_map *blocks, *calls;
	const struct pd_elf *destination;
	enum pd_unmapped unmapped;
	bool drop_deleted;
	/* The maps rearrange whole functions, as BOLT's do. See past_end.h. */
	bool moves_functions;
};

/** Each probe read is counted in one of the first six. */
struct pd_relocation_counts {
	uint64_t kept, moved, copied, deleted;
	uint64_t unplaced, already_deleted;
	uint64_t written; /* probes in the new section */
	uint64_t dropped; /* deleted ones that drop_deleted left out of it */
	uint64_t lost_discriminators;
	uint64_t outside_code; /* new addresses in no executable section */
};

struct pd_relocated {
	PD_VEC(struct pd_bytes) parts; /* the bytes of the new section, which this struct owns */
	struct pd_relocation_counts counts;
	uint64_t first_outside_code;
	uint64_t idle_rules, first_idle_line; /* rules of `blocks` that matched no probe */
};

/**
 * Encodes the probes at their new addresses. The result does not depend on `jobs`. `ret` may be
 * deinitialised even after a failure.
 */
PD_MUST_USE struct pd_error *pd_relocate(const struct pd_relocation *relocation, uint32_t jobs,
					 const struct pd_reporter *reporter,
					 struct pd_relocated *ret);
void pd_relocated_deinit(struct pd_relocated *relocated);

struct pd_probe;

/** Lists one probe's new addresses, and returns how many there are: 0 if it is deleted. */
uint32_t pd_relocation_targets(const struct pd_relocation *relocation, size_t record,
			       const struct pd_probe *probe, uint64_t ret[PD_MAX_COPIES]);
