/*
 * A binary does not say where a function's basic blocks are, so they are recovered in three steps:
 *
 * 1. A linear sweep lists the instructions.
 * 2. The targets of the jumps are marked: those of direct jumps, and the cases of jump tables.
 * 3. A block starts at the entry, at each target, and after each instruction that ends a block.
 *
 *     block 0   test %edi, %edi
 *               je   1f
 *     block 1   call g            follows a jump
 *     block 2   1: ret            is a target
 *
 * Some indirect jumps stay in the function although no table of theirs can be found. An interpreter
 * may keep the addresses of its labels in the bytecode, for example. For those, a table is guessed.
 */
#include "object/code/function.h"

#include <assert.h>

#include "object/isa/sweep.h"

/* An indirect jump that seems to go through a table. It sorts by the table's address. */
struct table_jump {
	struct pd_jump_table layout;
	uint32_t index; /* of the instruction */
};

struct table_jumps {
	struct table_jump *items;
	size_t count, capacity;
};

void pd_function_code_deinit(struct pd_function_code *function)
{
	pd_vec_free(&function->instructions);
	pd_vec_free(&function->tables);
	pd_vec_free(&function->cases);
}

struct pd_instruction *pd_function_instruction(const struct pd_function_code *function,
					       uint64_t address)
{
	const size_t index = pd_vec_count_below(&function->instructions, address);
	return index < function->instructions.count &&
			       function->instructions.items[index].address == address
		       ? &function->instructions.items[index]
		       : NULL;
}

void pd_function_number_blocks(struct pd_function_code *function)
{
	pd_vec_each(jump, &function->instructions) {
		struct pd_instruction *target =
			pd_is_direct_jump(jump->kind)
				? pd_function_instruction(function, jump->target)
				: NULL;
		if (target)
			target->is_target = true;
	}
	/*
	 * Padding is a run of no-ops that nothing falls into. The code after it gets a block of its
	 * own, because it may be reached in a way that is not known, as a landing pad is.
	 */
	bool follows_end = true, follows_padding = false, may_pad = false;
	function->blocks = 0;
	pd_vec_each(instruction, &function->instructions) {
		const bool is_nop = instruction->work == PD_WORK_NOP;
		function->blocks +=
			follows_end || instruction->is_target || (follows_padding && !is_nop);
		instruction->block = function->blocks - 1;
		follows_end = pd_ends_block(instruction);
		follows_padding = is_nop && may_pad;
		may_pad = follows_padding ||
			  (follows_end && instruction->kind != PD_INSN_CONDITIONAL);
	}
}

bool pd_function_decode(struct pd_function_code *function, struct pd_code code)
{
	function->instructions.count = function->tables.count = function->cases.count = 0;
	pd_code_each(instruction, code) {
		if (!pd_vec_push(&function->instructions, instruction))
			return false;
	}
	pd_function_number_blocks(function);
	return true;
}

/* What is needed to read a function's tables. */
struct table_reader {
	struct pd_function_code *function;
	const struct pd_references *references;
	/* For each instruction, the last jump whose table listed it. */
	const struct table_jump **listed_by;
};

static uint64_t target_of_entry(const struct table_reader *reader,
				const struct pd_jump_table *layout, struct pd_bytes data,
				size_t offset)
{
	assert(layout->entry_size >= 1 && layout->entry_size <= 8);
	uint64_t value = 0;
	for (size_t i = layout->entry_size; i--;)
		value = value << 8 | data.data[offset + i];
	if (!layout->base)
		return pd_loaded_pointer(reader->references, layout->address + offset, value);
	const uint64_t sign = (uint64_t)layout->is_signed << (8 * layout->entry_size - 1);
	return layout->base + (((value ^ sign) - sign) << layout->shift);
}

/*
 * Appends the distinct targets of the table at the start of `data` to `cases`. Its length is often
 * unknown, so it ends at the first entry that does not lead to an instruction of the function.
 */
static bool read_cases(const struct table_reader *reader, const struct table_jump *jump,
		       struct pd_bytes data)
{
	struct pd_function_code *function = reader->function;
	const struct pd_jump_table *layout = &jump->layout;
	const struct pd_instruction *last = pd_vec_last(&function->instructions);
	const size_t length = PD_MIN(data.size / layout->entry_size,
				     layout->length ? layout->length : PD_MAX_JUMP_TABLE);
	for (size_t i = 0; i < length; i++) {
		const uint64_t address =
			target_of_entry(reader, layout, data, i * layout->entry_size);
		/* A case that cannot happen may point just past the function. */
		if (address == last->address + last->size)
			continue;
		struct pd_instruction *target = pd_function_instruction(function, address);
		if (!target)
			break;
		const uint32_t index = (uint32_t)(target - function->instructions.items);
		if (reader->listed_by[index] != jump && !pd_vec_push(&function->cases, index))
			return false;
		reader->listed_by[index] = jump;
		target->is_target = true;
	}
	return true;
}

/* Several jumps may share a table, as in a threaded interpreter. It is then read only once. */
static bool read_tables(struct pd_function_code *function, const struct pd_elf *elf,
			const struct pd_references *references, struct table_jumps *jumps)
{
	PD_FREE const struct table_jump **listed_by =
		pd_alloc_array(function->instructions.count, sizeof(void *));
	if (!listed_by || !pd_vec_sort_by_key(jumps))
		return false;
	const struct table_reader reader = { function, references, listed_by };
	for (size_t first = 0, end; first < jumps->count; first = end) {
		const uint64_t address = jumps->items[first].layout.address;
		end = pd_vec_count_up_to(jumps, address);
		const struct table_jump *last = &jumps->items[end - 1];
		/* A table ends where the next one starts, if not before. */
		const uint64_t limit = end < jumps->count ? last[1].layout.address : UINT64_MAX;
		const struct pd_bytes data = pd_data_at(elf, address);
		const uint32_t first_case = (uint32_t)function->cases.count;
		if (!read_cases(&reader, last, pd_bytes_head(data, limit - address)))
			return false;
		const struct pd_switch table = { last->index, first_case,
						 (uint32_t)function->cases.count, false };
		if (table.first_case == table.end_case)
			continue;
		if (!pd_vec_push(&function->tables, table))
			return false;
		for (size_t i = first; i < end; i++)
			function->instructions.items[jumps->items[i].index].table =
				(uint32_t)function->tables.count;
	}
	return true;
}

/*
 * Gives the next table's number to each indirect jump without a table that may stay in the
 * function. A virtual call does not, and neither does a jump after an epilogue. Returns the index
 * of the last such jump, or PD_NONE.
 */
static uint32_t mark_unexplained_jumps(struct pd_function_code *function)
{
	uint32_t last = PD_NONE;
	bool follows_epilogue = false;
	pd_vec_each(instruction, &function->instructions) {
		/* The first slot looks like any other read through a pointer. */
		if (instruction->kind == PD_INSN_INDIRECT_JUMP && !instruction->table &&
		    instruction->slot <= 1 && !follows_epilogue) {
			instruction->table = (uint32_t)function->tables.count + 1;
			last = (uint32_t)(instruction - function->instructions.items);
		}
		if (instruction->pops || instruction->kind != PD_INSN_OTHER)
			follows_epilogue = instruction->pops;
	}
	return last;
}

/* Appends to `cases` each instruction, other than padding, that nothing is known to lead to. */
static bool add_unreached(struct pd_function_code *function)
{
	bool is_reached = true;
	pd_vec_each(instruction, &function->instructions) {
		is_reached |= instruction->is_target;
		if (instruction->work == PD_WORK_NOP)
			continue;
		if (!is_reached && instruction->work != PD_WORK_TRAP &&
		    !pd_vec_push(&function->cases,
				 (uint32_t)(instruction - function->instructions.items)))
			return false;
		is_reached =
			pd_falls_through(instruction->kind) && instruction->work != PD_WORK_TRAP;
	}
	return true;
}

/*
 * Lets the unexplained jumps lead to the code that nothing else leads to. They may also lead to the
 * cases of the tables that were read, as a table's address is not known at every jump through it.
 */
static bool guess_table(struct pd_function_code *function)
{
	const uint32_t jump = mark_unexplained_jumps(function);
	if (jump == PD_NONE)
		return true;
	if (!add_unreached(function))
		return false;
	if (function->cases.count)
		return pd_vec_push(
			&function->tables,
			(struct pd_switch){ jump, 0, (uint32_t)function->cases.count, true });
	pd_vec_each(instruction, &function->instructions)
		instruction->table = 0;
	return true;
}

bool pd_function_analyze(struct pd_function_code *function, struct pd_code code,
			 const struct pd_elf *elf, const struct pd_references *references)
{
	function->instructions.count = function->tables.count = function->cases.count = 0;
	PD_FREE_VEC struct table_jumps jumps = { 0 };
	struct pd_sweep sweep;
	pd_sweep_init(&sweep, code.arch);
	for (size_t at = 0; at < code.bytes.size;
	     at += pd_vec_last(&function->instructions)->size) {
		const struct pd_instruction instruction =
			pd_sweep_next(&sweep, pd_bytes_skip(code.bytes, at), code.address + at);
		const uint32_t index = (uint32_t)function->instructions.count;
		if (!pd_vec_push(&function->instructions, instruction) ||
		    (instruction.kind == PD_INSN_INDIRECT_JUMP && sweep.jumped_through.entry_size &&
		     !pd_vec_push(&jumps, (struct table_jump){ sweep.jumped_through, index })))
			return false;
	}
	if (jumps.count && !read_tables(function, elf, references, &jumps))
		return false;
	pd_function_number_blocks(function);
	return guess_table(function);
}
