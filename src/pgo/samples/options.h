/* Which samples of a recording count, and how. */
#pragma once
#include "base/u64map.h"

/**
 * What to do with the call stacks of samples that have branch records. Other samples keep theirs.
 */
enum pd_stack_use {
	PD_IGNORE_STACKS,
	PD_ALLOW_STACKS, /* a sample without one is counted in the empty context */
	PD_REQUIRE_STACKS,
};

/** Zero-initialised takes every sample. All is borrowed. */
struct pd_sample_options {
	enum pd_stack_use stacks;
	const char *mapped_as;	      /* the name that the binary ran under */
	const char *event;	      /* count only this event */
	const struct pd_u64map *pids; /* count only the processes that are its keys */
};
