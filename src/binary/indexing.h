/* The index that a file should have. */
#pragma once
#include "base/sink.h"
#include "binary/binary.h"

/** Takes `elf` over. No debug file is used, since a reader may lack it. */
PD_MUST_USE struct pd_error *
pd_make_index(struct pd_elf *elf, const struct pd_binary_options *options, struct pd_sink *memory);
