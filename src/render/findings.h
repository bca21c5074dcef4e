/* The report of --verify, in text and JSON. */
#pragma once
#include "check/findings.h"
#include "model/names.h"
#include "render/out.h"

void pd_render_findings(const struct pd_out *out, const struct pd_elf *elf,
			const struct pd_names *names, const struct pd_findings *findings);
