/*
 * Protects what depends on a file's exact bytes, and so may not survive an edit: a signature, data
 * that was appended to the file, and the CRC by which a program knows its debug file.
 */
#pragma once
#include "object/elf/writer/state.h"

/**
 * Checks a rewrite that changes something and has been laid out. If it breaks any of those three,
 * it is refused or, with `is_forced`, there is a warning.
 */
PD_MUST_USE struct pd_error *pd_check_integrity(const struct pd_rewrite *rewrite, bool is_forced,
						const struct pd_reporter *reporter);
