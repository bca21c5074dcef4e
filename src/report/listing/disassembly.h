/* x86 code, laid out as by objdump -d, with each probe above its instruction. */
#pragma once
#include "report/listing/printer.h"

/** `elf` has the code, and is x86. */
PD_MUST_USE struct pd_error *pd_render_disassembly(const struct pd_out *out,
						   const struct pd_listing *listing,
						   struct pd_elf *elf);
