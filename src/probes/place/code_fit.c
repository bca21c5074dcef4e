/*
 * When several functions share a name, the name does not say which of them a record belongs to, but
 * the code often does. The record's probes are laid over each candidate function:
 *
 * - It is impossible that a probe lies inside an instruction or outside the function, or that a
 *   call probe lies where the line table names another probe.
 * - It is merely unusual that a block or a call has no probe, or that a call probe is not on a
 *   call. These are counted as mismatches.
 *
 * For example, probes at offsets 0 and 4 are impossible in a function that opens with an
 * instruction of 5 bytes. In a function with blocks at 0, 4 and 9, they have one mismatch.
 */
#include "probes/place/code_fit.h"

#include "base/bounds.h"
#include "probes/format/discriminator.h"
#include "probes/place/pairing.h"

/*
 * LLVM's X86AsmPrinter::LowerKCFI_CHECK emits perhaps a load, then a mov and an add, and then the
 * bytes of `je 1f; ud2; 1:`.
 */
#define KCFI_INSTRUCTIONS 3
#define KCFI_TRAP "\x74\x02\x0f\x0b"

void pd_code_shape_deinit(struct pd_code_shape *shape)
{
	pd_function_code_deinit(&shape->code);
	pd_vec_free(&shape->probed_in);
}

/* The index of the call probe that the line table has at `address`, or 0. */
static uint32_t probe_index_at(const struct pd_code_shape *shape, uint64_t address)
{
	const struct pd_line_row *row = pd_dwarf_row(shape->dwarf, address);
	return row ? pd_discriminator_index(row->discriminator) : 0;
}

/* False if some bytes cannot be decoded, such as data in the code or a newer extension. */
static bool count_calls(struct pd_code_shape *shape, const struct pd_arch *arch)
{
	pd_vec_each(instruction, &shape->code.instructions) {
		if (instruction->kind == PD_INSN_INVALID)
			return false;
		shape->calls += pd_is_call(instruction->kind);
		/* Only on x86 does LLVM give a probe to each call that has such a line row. */
		if (pd_is_call(instruction->kind) && shape->dwarf && pd_arch_is_x86(arch))
			shape->has_probed_call |= probe_index_at(shape, instruction->address) != 0;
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
	shape->code.instructions.count = shape->code.blocks = shape->calls = shape->comparison = 0;

	struct pd_arch arch;
	if (!elf || !size || size >= PD_MAX_DECODED_FUNCTION ||
	    !pd_arch_init(&arch, elf->header.e_machine))
		return NULL;
	const struct pd_code code = pd_code_in(&arch, elf, address, size);
	if (code.bytes.size != size)
		return NULL;
	if (!pd_function_decode(&shape->code, code) ||
	    !pd_vec_reserve(&shape->probed_in, shape->code.blocks))
		return pd_no_memory();
	memset(shape->probed_in.items, 0, shape->code.blocks * sizeof(uint32_t));
	if (!count_calls(shape, &arch))
		shape->code.instructions.count = shape->code.blocks = 0;
	return NULL;
}

/* `instruction` is the one that starts at the probe, or NULL. */
static bool is_possible(const struct pd_code_shape *shape, const struct pd_probe *probe,
			const struct pd_instruction *instruction)
{
	/* A block probe may stand just past the last byte. */
	if (probe->address >= shape->size)
		return probe->address == shape->size && probe->type == PD_BLOCK;
	if (shape->code.instructions.count && !instruction)
		return false;
	return probe->type == PD_BLOCK || !shape->dwarf ||
	       probe_index_at(shape, shape->address + probe->address) == probe->index;
}

uint8_t pd_code_mismatches(struct pd_code_shape *shape, const struct pd_probe *probes, size_t count)
{
	uint32_t unprobed_blocks = shape->code.blocks, unprobed_calls = shape->calls,
		 misplaced_calls = 0;
	bool has_call_probes = false;
	shape->comparison++;
	for (const struct pd_probe *probe = probes; probe < probes + count; probe++) {
		const struct pd_instruction *instruction =
			pd_function_instruction(&shape->code, shape->address + probe->address);
		if (!is_possible(shape, probe, instruction))
			return PD_IMPOSSIBLE;
		has_call_probes |= probe->type != PD_BLOCK;
		if (!instruction)
			continue;
		uint32_t *probed_in = &shape->probed_in.items[instruction->block];
		unprobed_blocks -= *probed_in != shape->comparison;
		*probed_in = shape->comparison;
		if (probe->type == PD_BLOCK)
			continue;
		unprobed_calls -= unprobed_calls && pd_is_call(instruction->kind);
		/* Not impossible: padding or a check of the target can stand before the call. */
		misplaced_calls += !pd_is_call(instruction->kind) && !pd_is_jump(instruction->kind);
	}
	if (shape->has_probed_call && !has_call_probes)
		return PD_IMPOSSIBLE;
	/* Without -g a function has no call probes at all, so their absence says nothing. */
	const uint64_t mismatches =
		(uint64_t)unprobed_blocks + misplaced_calls +
		(has_call_probes ? (uint64_t)unprobed_calls + shape->lacks_debug_info : 0);
	return (uint8_t)PD_MIN(mismatches, PD_IMPOSSIBLE - 1);
}

/* The first instruction from `address` that is not a no-op which aligns a branch. */
static struct pd_instruction skip_padding(struct pd_code code, uint64_t address)
{
	struct pd_instruction instruction = pd_code_decode(code, address);
	while (instruction.is_nop && instruction.address - address < PD_MAX_BRANCH_PADDING)
		instruction = pd_code_decode(code, instruction.address + instruction.size);
	return instruction;
}

struct pd_instruction pd_probed_call(struct pd_code code, uint64_t address)
{
	const struct pd_instruction first = skip_padding(code, address);
	struct pd_instruction next = first;
	for (int i = 0;
	     pd_arch_is_x86(code.arch) && i < KCFI_INSTRUCTIONS && next.kind == PD_INSN_OTHER;
	     i++) {
		next = skip_padding(code, next.address + next.size);
		if (pd_bytes_starts(pd_bytes_skip(code.bytes, next.address - code.address),
				    KCFI_TRAP))
			return skip_padding(code, next.address + strlen(KCFI_TRAP));
	}
	return first;
}

struct pd_error *pd_record_offsets(const struct pd_probes *probes, size_t record,
				   struct pd_probe_set *ret)
{
	pd_probe_set_clear(ret);
	PD_TRY(pd_probe_set_decode(ret, probes, record));
	return pd_vec_sort_by_key(&ret->probes) ? NULL : pd_no_memory();
}

bool pd_probes_can_start_at(const struct pd_elf *elf, struct pd_range room,
			    const struct pd_probe_set *offsets, uint64_t *work)
{
	const uint64_t size = room.last - room.first + 1;
	if (offsets->probes.count && pd_vec_last(&offsets->probes)->address > size)
		return false;
	struct pd_arch arch;
	if (!pd_arch_init(&arch, elf->header.e_machine))
		return true;
	const struct pd_code code = pd_code_in(&arch, elf, room.first, size);
	uint64_t at = 0;
	pd_vec_each(probe, &offsets->probes) {
		for (++*work; at < probe->address; ++*work) {
			const struct pd_instruction instruction =
				pd_code_decode(code, room.first + at);
			if (instruction.kind == PD_INSN_INVALID)
				return true;
			at += instruction.size;
		}
		if (at != probe->address)
			return false;
		if (probe->type == PD_BLOCK)
			continue;
		const enum pd_instruction_kind kind = pd_probed_call(code, room.first + at).kind;
		if (kind == PD_INSN_OTHER || kind == PD_INSN_RETURN)
			return false;
	}
	return true;
}
