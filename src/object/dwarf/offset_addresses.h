/*
 * With -mllvm -minimize-addr-in-v5=Form or =Expressions, clang writes most addresses as an entry of
 * .debug_addr plus an offset. Neither way is standard, and libdw reads neither.
 */
#pragma once
#include <elfutils/libdw.h>

#include "base/arena.h"
#include "object/elf/file.h"

/**
 * libdw cannot even pass over LLVM's form. If `abbreviations` use it, this points both sections at
 * copies in `arena` that have two standard attributes in its place.
 */
PD_MUST_USE struct pd_error *pd_spell_out_offset_addresses(const struct pd_elf *elf,
							   struct pd_arena *arena,
							   struct pd_section *info,
							   struct pd_section *abbreviations);

/** If the DIE's DW_AT_low_pc is written in one of these ways, gives its range and returns true. */
bool pd_offset_address_range(Dwarf_Die *die, Dwarf_Addr *ret_start, Dwarf_Addr *ret_end);
