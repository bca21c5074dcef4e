#include "probes/place/code_fit.h"

#include "probes/format/discriminator.h"
#include "probes/place/pairing.h"

/* A mark is these flags and, above them, the number of the basic block. */
enum {
	STARTS_INSTRUCTION = 1,
	STARTS_BLOCK = 2,
	IS_CALL = 4,
	IS_JUMP = 8,
	BLOCK_SHIFT = 4
};
#define LARGEST_DECODED (UINT32_MAX >> BLOCK_SHIFT)

void pd_code_shape_deinit(struct pd_code_shape *shape)
{
	pd_vec_free(&shape->marks);
	pd_vec_free(&shape->round_of_block);
}

static uint32_t probe_index_at(const struct pd_code_shape *shape, uint64_t offset)
{
	const struct pd_line_row *row = pd_dwarf_row(shape->dwarf, shape->address + offset);
	return row ? pd_discriminator_index(row->discriminator) : 0;
}

/* False if some bytes are no instruction, as data in the code or a newer extension is not. */
static bool mark_instructions(struct pd_code_shape *shape, const struct pd_arch *arch,
			      struct pd_bytes code)
{
	uint32_t *marks = shape->marks.items;
	marks[0] = STARTS_BLOCK;
	for (size_t at = 0; at < code.size;) {
		const struct pd_instruction instruction =
			pd_arch_decode(arch, pd_bytes_skip(code, at), shape->address + at);
		const enum pd_instruction_kind kind = instruction.kind;
		if (kind == PD_INSN_INVALID)
			return false;
		marks[at] |= STARTS_INSTRUCTION | (pd_is_call(kind) ? IS_CALL : 0u) |
			     (pd_is_jump(kind) ? IS_JUMP : 0u);
		shape->calls += pd_is_call(kind);
		/* Only x86 turns each such call into a probe. */
		if (pd_is_call(kind) && shape->dwarf && pd_arch_is_x86(arch))
			shape->has_probed_call |= probe_index_at(shape, at) != 0;
		if (pd_is_jump(kind) && pd_has_target(kind) &&
		    instruction.target - shape->address < code.size)
			marks[instruction.target - shape->address] |= STARTS_BLOCK;
		at += instruction.size;
		if (at < code.size && (pd_is_jump(kind) || kind == PD_INSN_RETURN))
			marks[at] |= STARTS_BLOCK;
	}
	return true;
}

struct pd_error *pd_code_shape_read(struct pd_code_shape *shape, const struct pd_elf *elf,
				    struct pd_dwarf *dwarf, uint64_t address, uint64_t size)
{
	const uint32_t unit = dwarf ? pd_dwarf_unit_at(dwarf, address) : PD_NONE;
	shape->address = address;
	shape->size = size;
	shape->dwarf =
		unit != PD_NONE && pd_dwarf_unit_has_discriminators(dwarf, unit) ? dwarf : NULL;
	shape->lacks_debug_info = dwarf && unit == PD_NONE;
	shape->has_probed_call = false;
	shape->blocks = shape->calls = shape->round = 0;
	shape->marks.count = shape->round_of_block.count = 0;

	struct pd_arch arch;
	if (!elf || !size || size > LARGEST_DECODED || !pd_arch_init(&arch, elf->header.e_machine))
		return NULL;
	const struct pd_bytes code = pd_bytes_head(pd_code_at(elf, address), size);
	if (code.size != size)
		return NULL;
	if (!pd_vec_reserve(&shape->marks, size))
		return pd_no_memory();
	uint32_t *marks = memset(shape->marks.items, 0, size * sizeof(*marks));
	if (!mark_instructions(shape, &arch, code))
		return NULL;
	for (size_t at = 0; at < size; at++) {
		shape->blocks += (marks[at] & STARTS_BLOCK) != 0;
		marks[at] |= (shape->blocks - 1) << BLOCK_SHIFT;
	}
	if (!pd_vec_reserve(&shape->round_of_block, shape->blocks))
		return pd_no_memory();
	memset(shape->round_of_block.items, 0, shape->blocks * sizeof(uint32_t));
	shape->marks.count = size;
	return NULL;
}

static bool is_possible(const struct pd_code_shape *shape, const struct pd_probe *probe)
{
	/* A block probe may stand just past the last byte. */
	if (probe->address >= shape->size)
		return probe->address == shape->size && probe->type == PD_BLOCK;
	if (shape->marks.count && !(shape->marks.items[probe->address] & STARTS_INSTRUCTION))
		return false;
	return probe->type == PD_BLOCK || !shape->dwarf ||
	       probe_index_at(shape, probe->address) == probe->index;
}

uint8_t pd_code_mismatches(struct pd_code_shape *shape, const struct pd_probe *probes, size_t count)
{
	uint32_t bare_blocks = shape->blocks, bare_calls = shape->calls, stray_calls = 0;
	bool has_calls = false;
	shape->round++;
	for (const struct pd_probe *probe = probes; probe < probes + count; probe++) {
		if (!is_possible(shape, probe))
			return PD_IMPOSSIBLE;
		has_calls |= probe->type != PD_BLOCK;
		if (probe->address >= shape->marks.count)
			continue;
		const uint32_t mark = shape->marks.items[probe->address];
		uint32_t *round = &shape->round_of_block.items[mark >> BLOCK_SHIFT];
		bare_blocks -= *round != shape->round;
		*round = shape->round;
		if (probe->type == PD_BLOCK)
			continue;
		bare_calls -= bare_calls && (mark & IS_CALL);
		/* Not impossible: padding or a check of the target can stand before the call. */
		stray_calls += !(mark & (IS_CALL | IS_JUMP));
	}
	if (shape->has_probed_call && !has_calls)
		return PD_IMPOSSIBLE;
	/* Without -g a function has no call probes at all. */
	const uint64_t misfit = (uint64_t)bare_blocks + stray_calls +
				(has_calls ? (uint64_t)bare_calls + shape->lacks_debug_info : 0);
	return (uint8_t)PD_MIN(misfit, PD_IMPOSSIBLE - 1);
}
