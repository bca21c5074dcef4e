/* Reads the text of perf script, or llvm-profgen's unsymbolized profile. */
#pragma once
#include "base/lines.h"
#include "samples/samples.h"

enum pd_stack_use {
	PD_IGNORE_STACKS,
	PD_ALLOW_STACKS, /* a sample without one is counted in the empty context */
	PD_REQUIRE_STACKS,
};

/** Fails, saying why, rather than give no samples or those of another build. */
PD_MUST_USE struct pd_error *pd_samples_read(struct pd_binary *binary, struct pd_lines *lines,
					     enum pd_stack_use stacks, struct pd_samples **ret);
