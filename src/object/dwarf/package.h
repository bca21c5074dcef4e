/*
 * A DWARF package (.dwp) holds the split units of a whole program. libdw reads one only from
 * version 0.191, so each unit is cut out and handed to it as if it were a .dwo file.
 */
#pragma once
#include "object/dwarf/internal.h"

/**
 * Turns a skeleton's `die` into that of its split unit. PD_ERROR_ABSENT if there is no package, or
 * the unit is not in it.
 */
PD_MUST_USE struct pd_error *pd_package_follow(struct pd_dwarf *dwarf, struct pd_unit *unit);
void pd_package_destroy(struct pd_package *package);
