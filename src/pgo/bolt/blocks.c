#include "pgo/bolt/blocks.h"

/* The low 16 bits of a block's hash are those of its offset. */
#define WINDOW 0x10000u
#define NO_OFFSET 0xffffu
#define NOWHERE SIZE_MAX

/* What is known of each byte of the function. */
enum {
	STARTS_INSTRUCTION = 1,
	IS_TARGET = 2,
	FOLLOWS_BRANCH = 4,
	IS_JUMP = 8,
	IS_LISTED = 16,
};

struct function {
	uint8_t *marks; /* with one for the end */
	size_t size;
};

static void sweep(const struct pd_arch *arch, struct pd_bytes code, uint64_t address,
		  uint8_t *marks)
{
	for (size_t at = 0; at < code.size;) {
		const struct pd_instruction instruction =
			pd_arch_decode(arch, pd_bytes_skip(code, at), address + at);
		const bool is_branch = instruction.kind != PD_INSN_OTHER &&
				       instruction.kind != PD_INSN_INVALID &&
				       !pd_is_call(instruction.kind);
		marks[at] |= STARTS_INSTRUCTION | (instruction.kind == PD_INSN_JUMP ? IS_JUMP : 0);
		if (is_branch && pd_has_target(instruction.kind) &&
		    instruction.target - address < code.size)
			marks[instruction.target - address] |= IS_TARGET;
		at = PD_MIN(at + instruction.size, code.size);
		marks[at] |= is_branch ? FOLLOWS_BRANCH : 0;
	}
	marks[code.size] |= STARTS_INSTRUCTION | IS_TARGET;
}

/* BOLT keeps a jump in the block of the conditional branch before it. */
static bool starts_block(uint8_t mark, bool may_take_jump)
{
	return mark & (IS_TARGET | IS_LISTED) ||
	       ((mark & FOLLOWS_BRANCH) && !(may_take_jump && (mark & IS_JUMP)));
}

/* `ret_count` is how many instructions there are up to the end. */
static size_t end_of(const struct function *function, const struct pd_bolt_block *block,
		     size_t start, uint32_t *ret_count)
{
	size_t at = start;
	*ret_count = 0;
	do {
		while (!(function->marks[++at] & STARTS_INSTRUCTION))
			continue;
	} while (++*ret_count != block->instructions &&
		 !starts_block(function->marks[at], block->instructions));
	return at;
}

static bool can_start(const struct function *function, const struct pd_bolt_block *block,
		      size_t start)
{
	if (!(function->marks[start] & STARTS_INSTRUCTION))
		return false;
	if (function->size <= WINDOW || !block->instructions)
		return true;
	/* BOLT may have added a jump. */
	uint32_t count;
	end_of(function, block, start, &count);
	return count + 1 >= block->instructions;
}

/* Of the offsets that the block may have within `low` and `high`, the lowest or the highest. */
static size_t extreme_start(const struct function *function, const struct pd_bolt_block *block,
			    size_t low, size_t high, bool wants_highest)
{
	size_t found = NOWHERE;
	for (size_t start = block->hash % WINDOW;
	     start < high && (wants_highest || found == NOWHERE); start += WINDOW) {
		if (start >= low && can_start(function, block, start))
			found = start;
	}
	return found;
}

static bool is_added(const struct function *function, const struct pd_bolt_block *block)
{
	return block->hash % WINDOW == NO_OFFSET &&
	       extreme_start(function, block, 0, function->size, false) == NOWHERE;
}

/* A start is certain if the lowest and the highest that keep the blocks in order are the same. */
static void find_starts(const struct function *function, const struct pd_bolt_block *blocks,
			size_t count, bool are_ordered, struct pd_block_place *places)
{
	for (size_t i = 0, low = 0; i < count; i++) {
		const size_t start =
			blocks[i].has_hash || !blocks[i].id
				? extreme_start(function, &blocks[i], low, function->size, false)
				: NOWHERE;
		places[i] = (struct pd_block_place){ start, 0,
						     start != NOWHERE	   ? PD_BLOCK_PLACED
						     : !blocks[i].has_hash ? PD_BLOCK_AMBIGUOUS
						     : is_added(function, &blocks[i])
							     ? PD_BLOCK_ADDED
							     : PD_BLOCK_MISMATCHED };
		low = are_ordered && start != NOWHERE ? start : low;
	}
	for (size_t i = count, high = function->size; i--;) {
		if (places[i].verdict != PD_BLOCK_PLACED)
			continue;
		const size_t start = blocks[i].id ? extreme_start(function, &blocks[i],
								  places[i].start, high, true)
						  : places[i].start;
		if (start != places[i].start)
			places[i].verdict = PD_BLOCK_AMBIGUOUS;
		high = are_ordered && start != NOWHERE ? start + 1 : high;
	}
}

bool pd_place_blocks(const struct pd_arch *arch, struct pd_bytes code, uint64_t address,
		     const struct pd_bolt_block *blocks, size_t count, bool are_by_address,
		     struct pd_block_place *ret)
{
	PD_FREE uint8_t *marks = pd_alloc_array(code.size + 1, 1);
	if (!marks)
		return false;
	const struct function function = { marks, code.size };
	sweep(arch, code, address, marks);
	for (size_t i = 1; i < count; i++)
		are_by_address &= blocks[i - 1].id < blocks[i].id;
	find_starts(&function, blocks, count, are_by_address && code.size > WINDOW, ret);
	for (size_t i = 0; i < count; i++) {
		if (ret[i].verdict == PD_BLOCK_PLACED)
			marks[ret[i].start] |= IS_LISTED;
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t instructions;
		if (ret[i].verdict == PD_BLOCK_PLACED)
			ret[i] = (struct pd_block_place){ address + ret[i].start,
							  address + end_of(&function, &blocks[i],
									   ret[i].start,
									   &instructions),
							  PD_BLOCK_PLACED };
		else
			ret[i].start = 0;
	}
	return true;
}
