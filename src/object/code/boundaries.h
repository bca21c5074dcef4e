/*
 * Whether an instruction starts at an address, in code that may have data among its instructions.
 */
#pragma once
#include "object/code/code.h"
#include "object/dwarf/dwarf.h"

enum pd_boundary {
	PD_ON_BOUNDARY,
	PD_MID_INSTRUCTION,
	PD_UNDECODABLE /* data or an unknown instruction comes before it */
};

/** Zero-initialised is ready for pd_boundaries_start, which may be called again for other code. */
struct pd_boundaries {
	struct pd_code code;
	struct pd_dwarf *dwarf; /* set by the caller; NULL if its line rows are not to be trusted */

	/* private; offsets are from the start of the code */
	uint64_t offset; /* of the next instruction to decode */
	/* Since the last call, the sweep has passed bytes that no known branch leads to. */
	bool passed_gap;
	PD_VEC(bool) is_target; /* by offset: a branch that has been decoded leads here */
};

/** Starts a sweep over new code. False when memory runs out. */
PD_MUST_USE bool pd_boundaries_start(struct pd_boundaries *sweep, struct pd_code code);
/**
 * Says whether an instruction starts at the address. Addresses must lie in the code, and be asked
 * for in ascending order.
 */
enum pd_boundary pd_boundary_at(struct pd_boundaries *sweep, uint64_t address);
void pd_boundaries_deinit(struct pd_boundaries *sweep);
