/* Makes the stored index of an ELF file. */
#pragma once
#include "base/sink.h"
#include "binary/binary.h"

/**
 * Appends the contents of the index section to `memory`, and takes `elf` over. It uses no debug
 * file, because whoever reads the index may lack it.
 */
PD_MUST_USE struct pd_error *
pd_make_index(struct pd_elf *elf, const struct pd_binary_options *options, struct pd_sink *memory);
