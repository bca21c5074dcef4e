/* Probes among instructions: what --disassemble and --annotate share. */
#pragma once
#include "report/listing/printer.h"

/**
 * Prints the set's probes from number *next on that are below `address`, marked as being on no
 * instruction, and advances *next past them.
 */
void pd_print_strays(struct pd_printer *printer, const struct pd_probe_set *set, size_t *next,
		     uint64_t address);
/** The same, and then those of the instruction at `address`. */
void pd_print_probes_at(struct pd_printer *printer, const struct pd_probe_set *set, size_t *next,
			uint64_t address);
