/* The report of --verify, in text and JSON. */
#pragma once
#include "probes/records/descriptors.h"
#include "report/out.h"
#include "verify/findings.h"

void pd_render_findings(const struct pd_out *out, const struct pd_elf *elf,
			const struct pd_descriptors *names, const struct pd_findings *findings);
