/*
 * Text and JSON always mark a probe whose address is a guess. A program that reads tsv or llvm
 * output would take it for a fact, so those formats print one only with --show-placement.
 */
#pragma once
#include "probes/records/probe_set.h"
#include "report/output/out.h"

static inline bool pd_refuses_guess(const struct pd_out *out, const struct pd_probe *probe)
{
	return probe->placement == PD_GUESS && !out->shows_placement &&
	       (out->format == PD_TSV || out->format == PD_LLVM);
}

/** The error with which a listing ends at such a probe. */
PD_MUST_USE struct pd_error *pd_guess_error(const struct pd_elf *elf, uint64_t address);
