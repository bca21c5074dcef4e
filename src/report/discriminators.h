/* Probe discriminators, decoded. */
#pragma once
#include "binary/call_marks.h"
#include "report/out.h"

/** `value` is a call probe's. In text, `value_only` gives just the number, for scripts. */
void pd_render_discriminator(const struct pd_out *out, uint32_t value, bool value_only);

void pd_render_call_marks(const struct pd_out *out, const struct pd_elf *elf,
			  const struct pd_call_marks *marks, bool with_lines);
