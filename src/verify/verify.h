/* --verify: checks that the three sections agree with the binary's symbols, code and DWARF. */
#pragma once
#include "binary/binary.h"
#include "probes/records/probe_set.h"
#include "verify/findings.h"

/**
 * Runs all the checks. Damage to a section is a finding. An error means that the checks could not
 * be made.
 */
PD_MUST_USE struct pd_error *pd_verify(struct pd_binary *binary, struct pd_findings *findings);

/* The rest is private to this folder: the steps of pd_verify, in order. */

/**
 * Whether sections that are only in the debug file count as present. They do if the user named that
 * file, its folder or its server. One that just happens to lie here may not be there when the
 * program is profiled.
 */
static inline bool pd_debug_file_counts(const struct pd_binary *binary)
{
	const struct pd_binary_options *options = pd_binary_options(binary);
	return options->debug_file || options->has_named_directories ||
	       pd_binary_debug_is_fetched(binary);
}

/** What the check of records hands on to that of completeness. Zero-initialised is empty. */
struct pd_probed_code {
	struct pd_u64map starts;   /* the addresses of symbols that hold a probe of their own */
	struct pd_u64map reported; /* GUIDs of symbols whose record has been reported already */
};

void pd_probed_code_deinit(struct pd_probed_code *probed);

/** Checks that each record is placed, and each probe is in its own function. */
PD_MUST_USE struct pd_error *pd_verify_records(struct pd_binary *binary,
					       const struct pd_probes *probes,
					       struct pd_findings *findings,
					       struct pd_probed_code *probed);
/** Checks that each function has its record, and only once. */
PD_MUST_USE struct pd_error *pd_verify_completeness(struct pd_binary *binary,
						    const struct pd_probes *probes,
						    const struct pd_probed_code *probed,
						    struct pd_findings *findings);
/** If BOLT wrote the probes, checks for the damage that is peculiar to it. */
PD_MUST_USE struct pd_error *pd_verify_bolts_probes(struct pd_binary *binary,
						    const struct pd_probes *probes,
						    struct pd_findings *findings);
/** Checks that each probe is on an instruction of the right kind. */
PD_MUST_USE struct pd_error *pd_verify_code(struct pd_binary *binary,
					    const struct pd_probes *probes,
					    struct pd_findings *findings);

/** The probe, as an example of a finding. */
static inline struct pd_example pd_probe_example(const struct pd_probe_set *set,
						 const struct pd_probe *probe)
{
	return (struct pd_example){ .guid = set->nodes.items[probe->node].guid,
				    .address = probe->address,
				    .index = probe->index,
				    .has_address = pd_probe_is_placed(probe) };
}
