/* The names under which the next compilation looks for the functions that DWARF describes. */
#pragma once
#include "object/dwarf/dwarf.h"
#include "pgo/profile/profile.h"
#include "pgo/samples/instructions.h"

/** Set the first three members; the rest starts zeroed. */
struct pd_dwarf_names {
	struct pd_profile *profile;
	const struct pd_instructions *code;
	struct pd_dwarf *dwarf;

	/* private */
	/* For each DWARF function, its name where it is outermost and where it is inlined. */
	PD_VEC(uint32_t) by_id;
};

void pd_dwarf_names_deinit(struct pd_dwarf_names *names);

/** The profile's name for one of the frames at `address`; PD_NONE when memory runs out. */
uint32_t pd_dwarf_name(struct pd_dwarf_names *names, struct pd_frames frames, size_t depth,
		       uint64_t address);

/**
 * Whether the function at `address` lacks the first line that clang will count its lines from, as
 * it does with -gline-tables-only.
 */
bool pd_lacks_first_line(struct pd_dwarf *dwarf, const struct pd_dwarf_function *function,
			 uint64_t address);

/** The line less its function's first line, in 16 bits. */
static inline uint32_t pd_line_offset(const struct pd_frame *frame)
{
	return (frame->line - frame->function->first_line) & UINT16_MAX;
}
