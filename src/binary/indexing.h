/* Makes the stored index of an ELF file, and decides whether a file's index may be used. */
#pragma once
#include "base/sink.h"
#include "binary/binary.h"

/**
 * Appends the contents of the index section to `memory`, and takes `elf` over. It uses no debug
 * file, because whoever reads the index may lack it.
 */
PD_MUST_USE struct pd_error *
pd_make_index(struct pd_elf *elf, const struct pd_binary_options *options, struct pd_sink *memory);

/**
 * The stored index, which probe_tables.h reads. It gives NULL if there is none, if all probes are
 * loaded anyway, or if the index is not known to be current. It warns once of one that needs
 * renewing.
 */
PD_MUST_USE struct pd_error *pd_binary_index(struct pd_binary *binary, struct pd_index **ret);

/**
 * The thorough check, which does not use the cache of results: it makes the index again, and
 * compares.
 */
PD_MUST_USE struct pd_error *pd_verify_index(struct pd_binary *binary, enum pd_index_failure *ret);
