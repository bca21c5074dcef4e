/*
 * Split DWARF leaves only a skeleton of each unit in the program. The rest is in a .dwo file for
 * each unit, or in one package (.dwp). libdw 0.188 reads no package and no .dwo file that zstd has
 * compressed, so both are opened here, and libdw is given one unit's sections at a time.
 */
#pragma once
#include "object/dwarf/internal.h"

/**
 * Turns a skeleton's `die` into that of its split unit. PD_ERROR_ABSENT, with advice, if neither a
 * package nor a .dwo file has it.
 */
PD_MUST_USE struct pd_error *pd_split_follow(struct pd_dwarf *dwarf, struct pd_unit *unit);
void pd_split_destroy(struct pd_split *split);
