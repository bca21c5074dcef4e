/* The kinds of problem that --verify reports, and a count of each with a few examples. */
#pragma once
#include "base/arena.h"
#include "base/bounds.h"

enum pd_finding_kind {
	/* These are errors. */
	PD_FOUND_NO_PROBES,
	PD_FOUND_MALFORMED,
	PD_FOUND_MISLOADED,
	PD_FOUND_STRIPPED,
	PD_FOUND_LOST_SYMBOL,
	PD_FOUND_AMBIGUOUS,
	PD_FOUND_BAD_OFFSETS,
	PD_FOUND_RELAXED,
	PD_FOUND_OUTSIDE_CODE,
	PD_FOUND_OUTSIDE_FUNCTION,
	PD_FOUND_MID_INSTRUCTION,
	PD_FOUND_NOT_A_CALL,
	PD_FOUND_WRONG_DISCRIMINATOR,
	PD_FOUND_UNCHECKED_BOLT,
	PD_FOUND_WRONG_NAME,
	PD_FOUND_BAD_STAT,
	PD_FOUND_LOST_PROBES,
	PD_FOUND_MOSTLY_DELETED,
	PD_FOUND_REPEATED,
	PD_FOUND_WRONG_INDEX,
	PD_FOUND_INCOMPLETE_DWARF,
	/* These are warnings. */
	PD_FOUND_DEAD_RECORD,
	PD_FOUND_UNCERTAIN,
	PD_FOUND_NEEDS_PIN,
	PD_FOUND_DELETED,
	PD_FOUND_NO_DESCRIPTOR,
	PD_FOUND_SEVERAL_CHECKSUMS,
	PD_FOUND_UNCHECKED,
	PD_FOUND_UNDECODABLE,
	PD_FOUND_UNPROBED,
	PD_FOUND_NO_DEBUG_INFO,
	PD_FOUND_STALE_INDEX,
	PD_FINDING_KINDS,
	PD_FOUND_NOTHING = PD_FINDING_KINDS,
};

struct pd_finding_text {
	const char *name; /* as in JSON and tsv, so it never changes */
	const char *unit; /* what is counted */
	const char *cause, *remedy;
};

static inline bool pd_finding_is_error(enum pd_finding_kind kind)
{
	return kind < PD_FOUND_DEAD_RECORD;
}

/** One thing that has the problem: a probe, a function, or something named by text. */
struct pd_example {
	struct pd_bytes text; /* a key, a section or a message; empty for a function or a probe */
	uint64_t guid, address;
	uint32_t index; /* 0 for a whole function */
	bool has_address;
};

/** Zero-initialised is empty. */
struct pd_findings {
	struct pd_finding {
		uint64_t count;
		struct pd_example examples[PD_MAX_EXAMPLES]; /* the first ones */
	} by_kind[PD_FINDING_KINDS];
	uint64_t probes; /* how many were checked */
	bool is_after_bolt, has_rust;

	/* private */
	struct pd_arena text;
	bool out_of_memory;
};

/** The texts of a finding. They speak of BOLT or of rustc only if it had a part in the file. */
struct pd_finding_text pd_finding_text(const struct pd_findings *findings,
				       enum pd_finding_kind kind);

/** Counts a finding, and copies the example's text. PD_FOUND_NOTHING adds nothing. */
void pd_findings_add(struct pd_findings *findings, enum pd_finding_kind kind,
		     struct pd_example example);
/** How many kinds of error, or of warning, were found. */
uint32_t pd_findings_count(const struct pd_findings *findings, bool errors);
void pd_findings_deinit(struct pd_findings *findings);
