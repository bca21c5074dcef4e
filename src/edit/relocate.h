/* Encodes a file's probes again, at absolute addresses, after passing them through a map. */
#pragma once
#include "base/sink.h"
#include "edit/address_map.h"
#include "probes/records/probes.h"

enum pd_unmapped {
	PD_UNMAPPED_KEEP,
	PD_UNMAPPED_DELETE,
	PD_UNMAPPED_ERROR
};

/** All borrowed. Probes that are not placed exactly become deleted: refuse them beforehand. */
struct pd_relocation {
	const struct pd_probes *probes;
	const struct pd_address_map *blocks, *calls; /* may be the same; both NULL for no map */
	const struct pd_elf *destination;
	enum pd_unmapped unmapped;
	bool drop_deleted;
	bool moves_functions; /* maps are of whole functions: a probe past one's end is lost */
};

/** Each probe read is counted in one of the first six. */
struct pd_relocation_counts {
	uint64_t kept, moved, copied, deleted;
	uint64_t unplaced, already_deleted;
	uint64_t written; /* probes in the new section */
	uint64_t dropped;
	uint64_t lost_discriminators;
	uint64_t outside_code; /* new addresses in no executable section */
};

struct pd_relocated {
	PD_VEC(struct pd_bytes) parts; /* the new section; owned */
	struct pd_relocation_counts counts;
	uint64_t first_outside_code;
	uint64_t idle_rules, first_idle_line; /* rules of `blocks` that matched no probe */
};

/** The result is the same for any `jobs`. `ret` may be deinitialised even after a failure. */
PD_MUST_USE struct pd_error *pd_relocate(const struct pd_relocation *relocation, uint32_t jobs,
					 const struct pd_reporter *reporter,
					 struct pd_relocated *ret);
void pd_relocated_deinit(struct pd_relocated *relocated);

struct pd_probe;

/** Fills in where one probe goes and returns how many places those are: 0 if it is deleted. */
uint32_t pd_relocation_targets(const struct pd_relocation *relocation, size_t record,
			       const struct pd_probe *probe, uint64_t ret[PD_MAX_COPIES]);
