/*
 * x86 instructions vary in length, so data in a function, or an instruction that Zydis does not
 * know, puts a plain linear sweep out of step:
 *
 *     jmp   1f
 *     .byte 0x48, 0xb8     read as code, this swallows the next 8 bytes
 *     1: xor %eax, %eax
 *
 * This sweep therefore remembers the targets of forward branches. After an instruction that does
 * not fall through, it goes on at the next target. If it still misses the address, it tries again
 * from the targets before it, the nearest first, and from the start of the address's line row.
 */
#include "object/code/boundaries.h"

#include <assert.h>

#include "base/bounds.h"

bool pd_boundaries_start(struct pd_boundaries *sweep, struct pd_code code)
{
	sweep->code = code;
	sweep->offset = 0;
	if (!pd_vec_reserve(&sweep->is_target, code.bytes.size + 1))
		return false;
	memset(sweep->is_target.items, 0, code.bytes.size);
	return true;
}

void pd_boundaries_deinit(struct pd_boundaries *sweep)
{
	pd_vec_free(&sweep->is_target);
}

/* Moves *offset to the next branch target up to `wanted`. False if there is none nearby. */
static bool skip_to_target(const struct pd_boundaries *sweep, uint64_t *offset, uint64_t wanted)
{
	const bool *target = *offset < wanted
				     ? memchr(sweep->is_target.items + *offset, true,
					      PD_MIN(wanted - *offset + 1, PD_MAX_SKIPPED_DATA))
				     : NULL;
	if (target)
		*offset = (uint64_t)(target - sweep->is_target.items);
	return target;
}

/* Decodes from *offset until it is at `wanted` or past it. */
static enum pd_boundary decode_up_to(struct pd_boundaries *sweep, uint64_t *offset, uint64_t wanted)
{
	const struct pd_code code = sweep->code;
	bool may_be_data = false;
	while (*offset < wanted) {
		const struct pd_instruction instruction =
			pd_code_decode(code, code.address + *offset);
		const enum pd_instruction_kind kind = instruction.kind;
		if (kind == PD_INSN_INVALID && pd_arch_is_x86(code.arch))
			return PD_UNDECODABLE;
		*offset += instruction.size;
		const uint64_t target = instruction.target - code.address;
		const bool goes_ahead =
			pd_has_target(kind) && target > *offset && target < code.bytes.size;
		if (goes_ahead)
			sweep->is_target.items[target] = true;
		/* Inline assembly puts data after a trap, for its handler, or calls over data. */
		may_be_data |= instruction.halts;
		if (!instruction.halts && pd_falls_through(kind) &&
		    !(kind == PD_INSN_CALL && goes_ahead))
			continue;
		if (skip_to_target(sweep, offset, wanted))
			may_be_data = false;
		else
			sweep->passed_gap = true;
	}
	return *offset == wanted ? PD_ON_BOUNDARY
	       : may_be_data	 ? PD_UNDECODABLE
				 : PD_MID_INSTRUCTION;
}

enum pd_boundary pd_boundary_at(struct pd_boundaries *sweep, uint64_t address)
{
	const uint64_t start = sweep->code.address, from = sweep->offset, wanted = address - start;
	assert(wanted < sweep->code.bytes.size);
	sweep->passed_gap = false;
	enum pd_boundary found = decode_up_to(sweep, &sweep->offset, wanted);
	if (found == PD_ON_BOUNDARY || from > wanted)
		return found;
	bool *const is_target = sweep->is_target.items;
	const struct pd_line_row *row = sweep->dwarf ? pd_dwarf_row(sweep->dwarf, address) : NULL;
	if (row && row->address >= start && (sweep->passed_gap || found == PD_UNDECODABLE))
		is_target[row->address - start] = true;
	for (int tries = 0; found != PD_ON_BOUNDARY && tries < PD_MAX_RESWEEPS; tries++) {
		bool *target = memrchr(is_target + from + 1, true, wanted - from);
		if (!target)
			break;
		*target = false;
		uint64_t offset = (uint64_t)(target - is_target);
		const enum pd_boundary again = decode_up_to(sweep, &offset, wanted);
		if (again != PD_MID_INSTRUCTION)
			found = again;
	}
	if (found != PD_MID_INSTRUCTION)
		sweep->offset = wanted;
	return found;
}
