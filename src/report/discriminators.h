/*
 * The reports of --discriminators, --decode-discriminator and --encode-discriminator. Clang packs a
 * call probe's index, type and distribution factor into the DWARF discriminator of the call.
 */
#pragma once
#include "binary/call_marks.h"
#include "report/output/out.h"

/**
 * Prints one discriminator. `value` must encode a call probe. With `value_only`, text is just the
 * number, for scripts.
 */
void pd_render_discriminator(const struct pd_out *out, uint32_t value, bool value_only);

/** Lists the discriminators found in a file. `with_lines` adds their source positions. */
void pd_render_call_marks(const struct pd_out *out, const struct pd_elf *elf,
			  const struct pd_call_marks *marks, bool with_lines);
