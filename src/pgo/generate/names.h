/* The names under which the next compilation looks for the functions that DWARF describes. */
#pragma once
#include "binary/code_map.h"
#include "object/dwarf/dwarf.h"
#include "pgo/profile/profile.h"

/** Set the first three members; the rest starts zeroed. */
struct pd_dwarf_names {
	struct pd_profile *profile;
	const struct pd_code_map *map;
	struct pd_dwarf *dwarf;

	/*
	 * Some function that has no first line in DWARF, as with -gline-tables-only. Empty if none.
	 */
	struct pd_bytes undeclared;

	/* private */
	/* The name in the profile of each DWARF function; PD_NONE until needed. */
	PD_VEC(uint32_t) by_id;
};

void pd_dwarf_names_deinit(struct pd_dwarf_names *names);

/** The profile's name for one of the frames at `address`; PD_NONE when memory runs out. */
uint32_t pd_dwarf_name(struct pd_dwarf_names *names, struct pd_frames frames, size_t depth,
		       uint64_t address);

/** The line less its function's first line, in 16 bits. */
static inline uint32_t pd_line_offset(const struct pd_frame *frame)
{
	return (frame->line - frame->function->first_line) & UINT16_MAX;
}
