/* A MemProf profile joined to a binary: names, source lines, call instructions and callees. */
#pragma once
#include "binary/guid_names.h"
#include "object/code/calls.h"
#include "pgo/memprof/memprof.h"
#include "pgo/samples/samples.h"

/** Where the knowledge of a callee comes from, as bits. */
enum pd_callee_source {
	PD_FROM_PROFILE = 1, /* CalleeGuids */
	PD_FROM_STACK = 2,
	PD_FROM_DIRECT_CALL = 4,
	PD_FROM_SAMPLES = 8,
};

struct pd_memprof_callee {
	uint64_t guid;
	uint64_t samples;
	uint32_t site;
	uint32_t sources;
};

/** An instruction at a site's position. Unrolling and macros give a site several. */
struct pd_site_call {
	uint64_t address;
	uint64_t target; /* a GUID, if has_target */
	uint32_t site;
	uint32_t probe; /* the index of its call probe, if has_probe */
	bool is_indirect, has_target, has_probe;
};

/** A site's items in pd_memprof_link.calls and pd_memprof_link.callees. */
struct pd_linked_site {
	uint32_t first_call, calls;
	uint32_t first_callee, callees;
};

struct pd_linked_place {
	struct pd_bytes file; /* empty: unknown */
	uint32_t line;	      /* 0: unknown */
};

struct pd_memprof_link {
	const struct pd_memprof *memprof;
	struct pd_binary *binary;		  /* may be NULL */
	struct pd_linked_site *sites;		  /* one for each of the profile's */
	struct pd_linked_place *places;		  /* one for each of the profile's places */
	PD_VEC(struct pd_site_call) calls;	  /* by site, then address */
	PD_VEC(struct pd_memprof_callee) callees; /* by site, then GUID */

	/* What the profile has and the binary lacks, and the number of call sites in all. */
	size_t missing_functions;
	size_t call_sites, missing_call_sites, missing_allocations;
	size_t tail_calls; /* callees of stacks that were left out, since the code calls another */
	const char *no_search; /* static text: why no instruction could be looked for; or NULL */

	/* private */
	struct pd_guid_names guid_names;
	struct pd_linkage linkage; /* loaded unless `no_search` is set, or there is no binary */
	PD_VEC(struct pd_bytes) imports; /* the names of callees in other binaries */
	struct pd_u64map import_by_guid;
	struct pd_u64map function_by_entry, call_by_address, callee_ids, callee_by_key;
	PD_VEC(uint64_t) entry_guids;
};

/**
 * Joins a profile to a binary, and borrows both. Without a binary, only the profile's stacks give
 * callees. A profile of another program is an error. `ret` may be deinitialised even after a
 * failure.
 */
PD_MUST_USE struct pd_error *pd_memprof_link_init(struct pd_memprof_link *ret,
						  const struct pd_memprof *memprof,
						  struct pd_binary *binary);
void pd_memprof_link_deinit(struct pd_memprof_link *link);

/** Adds the targets that samples show for the sites' indirect calls. Borrows their names. */
PD_MUST_USE struct pd_error *pd_memprof_link_samples(struct pd_memprof_link *link,
						     const struct pd_samples *samples);
/** Decides on the callees. Call it once, after any pd_memprof_link_samples. */
PD_MUST_USE struct pd_error *pd_memprof_link_callees(struct pd_memprof_link *link);

/** The function's name in the binary, or else in the profile. Empty if neither has it. */
struct pd_bytes pd_memprof_name(const struct pd_memprof_link *link, uint64_t guid);
/**
 * Sets *ret to the GUID of a callee, which is `symbol` or else is called `name` in another binary;
 * or to 0 if it has neither.
 */
PD_MUST_USE struct pd_error *pd_memprof_identify(struct pd_memprof_link *link,
						 const struct pd_symbol *symbol,
						 struct pd_bytes name, uint64_t *ret);
