/*
 * The report of --verify: each kind of fault that was found, with examples, and whether the file
 * passed.
 */
#pragma once
#include "probes/records/descriptors.h"
#include "report/output/out.h"
#include "verify/findings.h"

void pd_render_findings(const struct pd_out *out, const struct pd_elf *elf,
			const struct pd_descriptors *names, const struct pd_findings *findings);
