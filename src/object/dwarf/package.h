/* A file of split DWARF: a package (.dwp) of many units, or a .dwo file, which needs no index. */
#pragma once
#include "object/elf/file.h"

/**
 * The sections of one unit. Those before PD_INDEXED_PARTS are sliced by a package's index, and
 * those before PD_PACKED_PARTS are in the file.
 */
enum pd_unit_part {
	PD_PART_INFO,
	PD_PART_ABBREVIATIONS,
	PD_PART_STRING_OFFSETS,
	PD_PART_RANGE_LISTS,
	PD_INDEXED_PARTS,
	PD_PART_STRINGS = PD_INDEXED_PARTS,
	PD_PACKED_PARTS,
	PD_PART_ADDRESSES = PD_PACKED_PARTS, /* these two are in the program itself */
	PD_PART_RANGES,
	PD_UNIT_PARTS
};

struct pd_package;

PD_MUST_USE struct pd_error *pd_package_open(const char *path, struct pd_package **ret);
void pd_package_destroy(struct pd_package *package);
PD_DEFINE_AUTO(pd_package)

const struct pd_elf *pd_package_elf(const struct pd_package *package);

/**
 * Names all the parts, and fills those that are in the file. If it lacks the unit, they are empty.
 */
PD_MUST_USE struct pd_error *pd_package_parts(const struct pd_package *package, uint64_t id,
					      struct pd_section ret[PD_UNIT_PARTS]);
