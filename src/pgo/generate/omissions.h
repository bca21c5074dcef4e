/*
 * The probes that a profile leaves out, for one of two reasons.
 *
 * A function without a descriptor has no name or checksum to be listed under. And the compiler
 * sometimes loses track of where code was inlined, so that its probes form a stray top-level record
 * inside another function's code. llvm-profgen decodes only the records of functions that ran, and
 * so sees a stray record only if its function also ran on its own. The same is done here.
 */
#pragma once
#include "pgo/samples/samples.h"

/**
 * Sets *ret to an array, to be freed, that says for each node of `set` whether it is left out.
 * Warns of missing descriptors.
 */
PD_MUST_USE struct pd_error *pd_find_omissions(struct pd_binary *binary,
					       const struct pd_samples *samples,
					       const struct pd_probe_set *set, bool **ret);
