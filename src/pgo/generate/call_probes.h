/*
 * LLVM writes call probes into .pseudo_probe only for x86. On every machine, though, a call's DWARF
 * discriminator holds its probe's index, and so does that of each inlined call above it. From
 * those, this makes the probes that x86 would have.
 */
#pragma once
#include "pgo/samples/samples.h"

/**
 * Appends the whole of each function that has a sampled call, since the call's node is known only
 * from the block probes around it. Does nothing on x86.
 */
PD_MUST_USE struct pd_error *pd_want_calling_functions(const struct pd_samples *samples,
						       struct pd_ranges *ranges);

/**
 * Adds a probe to `set` for each numbered call in `ranges` that has none. The set is a selection of
 * those ranges, and stays in the order of addresses. Refuses if the DWARF is not enough for a call
 * that was sampled. Does nothing on x86.
 */
PD_MUST_USE struct pd_error *pd_add_call_probes(struct pd_binary *binary,
						const struct pd_samples *samples,
						const struct pd_ranges *ranges,
						struct pd_probe_set *set);
