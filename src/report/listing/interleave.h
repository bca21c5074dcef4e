/* Prints probes between the lines of a disassembly, for --disassemble and --annotate. */
#pragma once
#include "report/listing/printer.h"

/** What starts each line that is put between the instructions. */
#define PD_LISTING_MARGIN "          ; "

/**
 * Prints the set's probes from number *next up to the first at or above `address`, and advances
 * *next past them. The caller has found no instruction at their addresses, and they are marked so.
 */
void pd_print_strays(struct pd_printer *printer, const struct pd_probe_set *set, size_t *next,
		     uint64_t address);
/** Does the same, and then prints the probes of the instruction at `address`. */
void pd_print_probes_at(struct pd_printer *printer, const struct pd_probe_set *set, size_t *next,
			uint64_t address);
