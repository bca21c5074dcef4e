/* For chosen functions: the source position of each probe, and the callee of each call probe. */
#pragma once
#include "binary/binary.h"
#include "probes/records/probe_set.h"

/**
 * One probe of a source function. Inlining and unrolling may have made many copies of it, and each
 * field comes from a copy that has the answer. Index 0 is no probe: it stands for the function's
 * first line.
 */
struct pd_probe_site {
	uint64_t guid;
	uint32_t index;
	struct pd_frame position; /* its line is 0 if DWARF puts no copy in this function */
	bool is_call;
	bool has_callee; /* false for an indirect call, and one to another binary */
	bool is_indirect;
	uint64_t callee;		       /* the GUID of the callee's name in profiles */
	const struct pd_symbol *callee_symbol; /* NULL if the callee is inlined */
};

/** Zero-initialised is empty. It borrows from the binary. */
struct pd_probe_sites {
	PD_VEC(struct pd_probe_site) list; /* by GUID and index */
	bool has_call_probes;		   /* LLVM emits them only for x86 */

	/* private */
	const struct pd_symbols *symbols;
};

/**
 * Finds the sites of the chosen functions. `ret` starts zeroed. In a file without probes, it finds
 * only the functions' first lines.
 */
PD_MUST_USE struct pd_error *pd_probe_sites_find(struct pd_binary *binary,
						 const struct pd_filter *functions,
						 struct pd_probe_sites *ret);
void pd_probe_sites_deinit(struct pd_probe_sites *sites);

/** The range of the list that has one function's sites. */
struct pd_slice pd_probe_sites_of(const struct pd_probe_sites *sites, uint64_t guid);
/** The site of one probe, or NULL if the build has no such probe. */
const struct pd_probe_site *pd_probe_site_at(const struct pd_probe_sites *sites, uint64_t guid,
					     uint32_t index);
/** Whether the site is a direct call of that function, under any of its names. */
bool pd_probe_site_calls(const struct pd_probe_sites *sites, const struct pd_probe_site *site,
			 uint64_t callee);
