/* The places where the unwinder enters a function, to catch an exception or to clean up. */
#pragma once
#include "object/code/function.h"

/**
 * Marks the landing pads of a decoded function of a linked file as targets. Returns whether there
 * were any. What cannot be read of the tables is passed over.
 */
bool pd_mark_landing_pads(struct pd_function_code *function, const struct pd_elf *elf);
