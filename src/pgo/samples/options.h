/* Which samples of a recording count, and how. */
#pragma once
#include "base/u64map.h"

/** For samples with branch records. The others always keep their stacks. */
enum pd_stack_use {
	PD_IGNORE_STACKS,
	PD_ALLOW_STACKS, /* a sample without one is counted in the empty context */
	PD_REQUIRE_STACKS,
};

/** Zero-initialised takes every sample. All is borrowed. */
struct pd_sample_options {
	enum pd_stack_use stacks;
	const char *mapped_as; /* the name that the binary ran under */
	const char *event;
	const struct pd_u64map *pids; /* its keys */
};
