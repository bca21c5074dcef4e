/* From recordings to the samples of one binary. */
#pragma once
#include "base/lines.h"
#include "samples/samples.h"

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

/**
 * Adds up the recordings, which are opened one at a time; "-" is standard input. Fails, saying
 * why, rather than give no samples, those of another build, or a sum of unlike ones.
 */
PD_MUST_USE struct pd_error *pd_samples_read(struct pd_binary *binary, const char *const *paths,
					     size_t count, const struct pd_sample_options *options,
					     struct pd_samples **ret);

/** The same for one recording that is open and unread. */
PD_MUST_USE struct pd_error *pd_samples_read_from(struct pd_binary *binary, struct pd_lines *input,
						  const struct pd_sample_options *options,
						  struct pd_samples **ret);
