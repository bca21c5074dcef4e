/* From a binary's .pseudo_probe sections to struct pd_probes. Use pd_binary_probes instead. */
#pragma once
#include "model/binary.h"

/** `holder` is the file that has the sections. */
PD_MUST_USE struct pd_error *pd_probes_load(struct pd_binary *binary, struct pd_elf *holder,
					    struct pd_probes **ret);
