/* Which top-level records hold a function: its own, and those that it is inlined into. */
#pragma once
#include "probes/records/probe_set.h"

/** Zero-initialised is empty. */
struct pd_copies {
	/* Sorted pairs of a function's GUID and the number of a record that holds it. */
	PD_VEC(struct pd_keyed) records;
	bool is_loaded;

	/* private: the probes of large records that were searched before */
	PD_VEC(struct pd_listed_probe) listed;
	PD_VEC(struct pd_slice) lists; /* each record's part of `listed`; empty after one search */
	struct pd_u64map list_of_record;
};

/** Decodes every record, unless that was done before. */
PD_MUST_USE struct pd_error *pd_copies_load(struct pd_copies *copies,
					    const struct pd_probes *probes);
void pd_copies_deinit(struct pd_copies *copies);

/** The positions in copies->records of one function's records. */
static inline struct pd_slice pd_copies_of(const struct pd_copies *copies, uint64_t guid)
{
	return (struct pd_slice){ pd_vec_count_below(&copies->records, guid),
				  pd_vec_count_up_to(&copies->records, guid) };
}

/** A probe as a profile names it. A `discriminator` of 0 stands for all. */
struct pd_probe_name {
	uint64_t guid, index, discriminator;
};

/** Appends the address of each placed copy of the probe. It calls pd_copies_load. */
PD_MUST_USE struct pd_error *pd_copies_find(struct pd_copies *copies,
					    const struct pd_probes *probes,
					    struct pd_probe_name name, struct pd_ranges *ret);
