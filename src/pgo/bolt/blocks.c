/*
 * BOLT's profile gives a block no address. It has a hash, whose low 16 bits are those of the
 * block's offset in its function, and often the number of its instructions.
 *
 * In a function of up to 64 KiB the hash is enough. In a larger one, a hash that ends in 0x0010 may
 * mean offset 0x10, 0x10010 and so on. An offset is possible if an instruction starts there and the
 * basic block is long enough. The blocks are then placed twice, keeping their order: each as low as
 * possible, and each as high as possible. A block's start is certain if the two agree.
 */
#include "pgo/bolt/blocks.h"

#include "object/code/function.h"

#define WINDOW 0x10000u	  /* a hash gives its block's offset modulo this */
#define NO_OFFSET 0xffffu /* in the hash of a block that BOLT added */
#define NOWHERE SIZE_MAX

struct function {
	struct pd_function_code code;
	uint64_t address, size;
};

static void function_deinit(struct function *function)
{
	pd_function_code_deinit(&function->code);
}

/* The last instruction of the profile's block, if that starts with `first`. */
static const struct pd_instruction *last_of(const struct function *function,
					    const struct pd_bolt_block *block,
					    const struct pd_instruction *first)
{
	const struct pd_instruction *last = first;
	for (; last < pd_vec_last(&function->code.instructions); last++) {
		/* BOLT keeps a jump in the block of the conditional branch before it. */
		const bool takes_jump = block->instructions && last[1].kind == PD_INSN_JUMP;
		if (last + 1 - first == block->instructions || last[1].is_target ||
		    (pd_ends_block(last) && !takes_jump))
			break;
	}
	return last;
}

static struct pd_instruction *instruction_at(const struct function *function, size_t offset)
{
	return pd_function_instruction(&function->code, function->address + offset);
}

static bool can_start(const struct function *function, const struct pd_bolt_block *block,
		      size_t start)
{
	const struct pd_instruction *first = instruction_at(function, start);
	if (!first || function->size <= WINDOW || !block->instructions)
		return first;
	const ptrdiff_t length = last_of(function, block, first) + 1 - first;
	/* BOLT's count may include a jump that it added. */
	return length + 1 >= block->instructions;
}

/* The lowest or the highest possible offset of the block, from `low` and below `high`. */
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

static enum pd_block_verdict why_unplaced(const struct function *function,
					  const struct pd_bolt_block *block)
{
	if (!block->has_hash)
		return PD_BLOCK_AMBIGUOUS;
	return block->hash % WINDOW == NO_OFFSET &&
			       extreme_start(function, block, 0, function->size, false) == NOWHERE
		       ? PD_BLOCK_ADDED
		       : PD_BLOCK_MISMATCHED;
}

/*
 * Decides for each block whether it can be placed, and sets its start as an offset. Block 0 is the
 * entry, and so needs no hash.
 */
static void find_starts(const struct function *function, const struct pd_bolt_block *blocks,
			size_t count, bool are_ordered, struct pd_block_place *places)
{
	for (size_t i = 0, low = 0; i < count; i++) {
		const size_t start =
			blocks[i].has_hash || !blocks[i].id
				? extreme_start(function, &blocks[i], low, function->size, false)
				: NOWHERE;
		places[i] = (struct pd_block_place){ start, 0,
						     start != NOWHERE
							     ? PD_BLOCK_PLACED
							     : why_unplaced(function, &blocks[i]) };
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
	PD_SCOPED(function) function = { .address = address, .size = code.size };
	if (!pd_function_decode(&function.code, (struct pd_code){ arch, code, address }))
		return false;
	for (size_t i = 1; i < count; i++)
		are_by_address &= blocks[i - 1].id < blocks[i].id;
	find_starts(&function, blocks, count, are_by_address && code.size > WINDOW, ret);
	/*
	 * BOLT knows of jumps that were not decoded here, so a block also ends at the next listed.
	 */
	for (size_t i = 0; i < count; i++) {
		if (ret[i].verdict == PD_BLOCK_PLACED)
			instruction_at(&function, ret[i].start)->is_target = true;
		else
			ret[i].start = 0;
	}
	for (size_t i = 0; i < count; i++) {
		if (ret[i].verdict != PD_BLOCK_PLACED)
			continue;
		const struct pd_instruction *last =
			last_of(&function, &blocks[i], instruction_at(&function, ret[i].start));
		ret[i].start += address;
		ret[i].end = last->address + last->size;
	}
	return true;
}
