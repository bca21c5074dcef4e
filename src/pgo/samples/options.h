/* Which samples of a recording count, and how. */
#pragma once
#include "base/error.h"
#include "base/u64map.h"

/**
 * What to do with the call stacks of samples that have branch records. Other samples keep theirs.
 */
enum pd_stack_use {
	PD_IGNORE_STACKS,
	PD_ALLOW_STACKS, /* a sample without one is counted in the empty context */
	PD_REQUIRE_STACKS,
};

/** The binaries on which samples are counted. */
enum pd_sample_scope {
	PD_COUNT_GIVEN,
	PD_COUNT_FOUND, /* each that the recordings name, that is found here and that has probes */
	PD_COUNT_NONE,	/* only the files of the recordings are listed */
};

/** Zero-initialised takes every sample of the given binaries. All is borrowed. */
struct pd_sample_options {
	enum pd_sample_scope scope;
	enum pd_stack_use stacks;
	bool by_lines;	       /* so binaries without probes can go with those that have them */
	bool is_folded;	       /* the stacks are to be shown, and no compiler is to follow them */
	bool allows_partial;   /* use what is left of a recording that has lost a part */
	const char *mapped_as; /* the name that the one binary ran under */
	const char *event;     /* count only this event */
	const struct pd_u64map *pids;	   /* count only the processes that are its keys */
	const struct pd_u64map *inodes;	   /* count only the files whose inodes are its keys */
	const struct pd_reporter *remarks; /* gets what the summary is to say of the recordings */
};
