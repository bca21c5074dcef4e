/* Joins probes to DWARF: where a probe's instruction and its inlined calls are in the source. */
#pragma once
#include "object/dwarf/dwarf.h"
#include "probes/records/probe_set.h"

/** Set `dwarf` and `probes` and leave the rest zero. It caches, so threads cannot share it. */
struct pd_source {
	struct pd_dwarf *dwarf;
	const struct pd_probes *probes; /* may be NULL if only pd_source_guid is used */

	/* private */
	PD_VEC(uint64_t) guids; /* by the id of a DWARF function; 0 until it is needed */
	const struct pd_subprogram *function; /* the function that was last asked about */
	PD_VEC(struct pd_frame) calls;	      /* the calls that were inlined into it */
	struct pd_u64map call_by_site;	      /* into `calls`, by caller, probe index and callee */
};

void pd_source_deinit(struct pd_source *source);

/** The GUID of the function's name, which is hashed only once. */
uint64_t pd_source_guid(struct pd_source *source, const struct pd_dwarf_function *function);

/** The position of the instruction at `address`, without its function; all zero if it has none. */
struct pd_frame pd_source_at(struct pd_dwarf *dwarf, uint64_t address);

/**
 * An address for a placed probe that is sure to be in its function: the probe's own, or one less if
 * it stands just past the function's end.
 */
uint64_t pd_source_home(const struct pd_source *source, const struct pd_probe_set *set,
			const struct pd_probe *probe);

/**
 * The call that an inlined node replaced, in the function that holds `address`. NULL if DWARF has
 * no trace of it, as when none of the callee's instructions is left. Valid until the next call.
 */
const struct pd_frame *pd_source_call(struct pd_source *source, uint64_t address,
				      const struct pd_probe_set *set, const struct pd_node *node);

/**
 * For a placed probe at inline depth D, fills ret[0] to ret[D - 1] with its inlined calls,
 * outermost first, and ret[D] with the position of its instruction. Unknown ones are left alone.
 */
void pd_source_locate(struct pd_source *source, const struct pd_probe_set *set,
		      const struct pd_probe *probe, struct pd_frame *ret);
