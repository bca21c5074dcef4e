/*
 * Everything that has one name: on one side the copies, which are what .pseudo_probe holds under
 * the name, and on the other the candidates, which are the functions of that name in the code.
 * ambiguous.c decides which belongs to which.
 */
#pragma once
#include "probes/place/resolver.h"

/**
 * The records that clang wrote for one compiled function. There is the function's own, and there
 * can be more with a sentinel that names it, for inlined code whose call site was lost.
 */
struct pd_copy {
	uint32_t first_record, end_record; /* positions in pd_namesakes.records */
	uint32_t candidate;		   /* the one that it was given to, or PD_NONE */
};

/** Copies with the same bytes are of one kind. They are interchangeable, and are tested once. */
struct pd_copy_kind {
	struct pd_slice probes; /* in pd_namesakes.set */
	size_t next_copy;	/* the position in by_kind of its first copy without a candidate */
};

struct pd_candidate {
	uint64_t address, size;
	const struct pd_symbol *symbol; /* NULL for a function that only DWARF knows */
};

/** Zero-initialised is ready. It can be filled again for the next name. */
struct pd_namesakes {
	PD_VEC(uint32_t) records;      /* the name's relative records, in section order */
	PD_VEC(struct pd_copy) copies; /* in section order */
	PD_VEC(struct pd_candidate) candidates;

	PD_VEC(struct pd_copy_kind) kinds;
	PD_VEC(uint64_t) min_size;	 /* for each kind, the smallest function that holds it */
	PD_VEC(uint32_t) kind_of;	 /* for each copy */
	PD_VEC(struct pd_keyed) by_kind; /* the numbers of the copies, those of a kind together */
	struct pd_probe_set set;	 /* each kind's probes, with offsets for addresses */

	/* The entry probes of the name's absolute records. Their functions are no candidates. */
	PD_VEC(struct pd_keyed) absolute_entries;
	bool has_guessed_absolute; /* one of those records might be relative after all */
};

/**
 * Fills `name` from the records of one name, in section order, each with the name's GUID as
 * its key. The relative ones among them are marked PD_AMBIGUOUS until they are placed again.
 */
PD_MUST_USE struct pd_error *pd_namesakes_gather(struct pd_namesakes *name,
						 const struct pd_resolver *resolver,
						 const struct pd_keyed *records, size_t count);
void pd_namesakes_deinit(struct pd_namesakes *name);
