/* The report of --disassemble: x86 code as objdump -d shows it, with probes above instructions. */
#pragma once
#include "report/listing/printer.h"

/** Prints the report. `elf` is the file that holds the code, which must be x86. */
PD_MUST_USE struct pd_error *pd_render_disassembly(const struct pd_out *out,
						   const struct pd_listing *listing,
						   struct pd_elf *elf);
