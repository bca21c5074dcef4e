#include "pgo/samples/instructions.h"

#include "base/numbering.h"
#include "object/elf/module.h"

/* That is a place which the kernel patches. */
#define LONGEST_INSTRUCTION UINT8_MAX

/*
 * llvm-profgen skips the section .plt by name. It takes the PLT's other sections, such as .plt.sec,
 * for the file's own code if they have a symbol, as they do after --emit-relocs. That decides
 * whether a context counts the calls that go there, so the same rule is kept here.
 */
static struct pd_error *find_named_stubs(struct pd_instructions *code)
{
	bool has_other_plt_sections = false;
	pd_vec_each(region, &code->map.regions)
		has_other_plt_sections |=
			pd_is_plt(region) && region->section->name[strlen(".plt")];
	struct pd_elf_symtab table;
	PD_TRY(pd_elf_symtab(code->symbols->elf, &table));
	struct pd_elf_symbol symbol;
	for (size_t i = 0; has_other_plt_sections && pd_elf_symbol(&table, i, &symbol); i++) {
		if (symbol.section && pd_bytes_starts(pd_bytes_of(symbol.section->name), ".plt.") &&
		    pd_u64map_number(&code->named_stubs, symbol.section->address) == PD_NONE)
			return pd_no_memory();
	}
	return NULL;
}

struct pd_error *pd_instructions_init(struct pd_binary *binary, struct pd_instructions *ret)
{
	const struct pd_elf *elf = ret->elf = pd_binary_elf(binary);
	if ((elf->is_object && !pd_elf_is_module(elf)) ||
	    !pd_arch_init(&ret->arch, elf->header.e_machine))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: samples are counted only on linked x86 and AArch64 files; name the program, library or kernel module that ran",
			elf->path);
	PD_TRY(pd_binary_symbols(binary, &ret->symbols));
	if (ret->symbols->is_stripped)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: it is stripped, so functions are unresolved and the profile would be empty; give the unstripped file with --debug-file",
			elf->path);
	PD_TRY(pd_code_map_build(elf, ret->symbols, NULL, &ret->map));
	PD_TRY(pd_linkage_load(pd_binary_elf(binary), ret->symbols, &ret->linkage));
	PD_TRY(pd_patches_attach(&ret->patches, pd_binary_elf(binary), &ret->linkage));
	ret->arch = ret->linkage.arch;
	PD_TRY(find_named_stubs(ret));
	uint64_t end = 0;
	pd_vec_each(region, &ret->map.regions) {
		const struct pd_elf_section *section = region->section;
		end = PD_MAX(end, section->offset + section->size);
		if (region->start == section->address &&
		    !pd_vec_push(&ret->sections,
				 (struct pd_keyed){ section->offset, section->index }))
			return pd_no_memory();
	}
	if (!end || end > UINT32_MAX)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: it has no code, or code past the limit of 4 GiB; for a debug file, name the program and use --debug-file",
			elf->path);
	ret->size = (uint32_t)end;
	ret->marks = calloc(end, 1);
	return ret->marks && pd_vec_sort_by_key(&ret->sections) ? NULL : pd_no_memory();
}

void pd_instructions_deinit(struct pd_instructions *code)
{
	pd_code_map_deinit(&code->map);
	pd_linkage_deinit(&code->linkage);
	pd_patches_deinit(&code->patches);
	pd_vec_free(&code->sections);
	pd_u64map_deinit(&code->named_stubs);
	free(code->marks);
}

uint64_t pd_address_of_offset(const struct pd_instructions *code, uint32_t offset)
{
	const size_t started = pd_vec_count_up_to(&code->sections, offset);
	const struct pd_elf_section *section =
		started ? &code->elf->sections.items[code->sections.items[started - 1].index]
			: NULL;
	return section && offset - section->offset < section->size
		       ? section->address + (offset - section->offset)
		       : 0;
}

uint32_t pd_offset_of_address(const struct pd_instructions *code, uint64_t address)
{
	const struct pd_code_region *region = pd_region_at(&code->map, address);
	return region ? (uint32_t)(region->section->offset + (address - region->section->address))
		      : PD_EXTERNAL;
}

/*
 * The kernel rewrites its thunks and the padding before its functions as a whole, and some thunks
 * jump into the middle of an instruction. False for any other region.
 */
static bool mark_rewritten_region(const struct pd_code_region *region, uint8_t *marks)
{
	const struct pd_bytes name = region->symbol ? region->symbol->name : (struct pd_bytes){ 0 };
	const size_t size = region->end - region->start;
	if ((pd_bytes_starts(name, "__pfx_") || pd_bytes_starts(name, "__cfi_")) &&
	    size <= LONGEST_INSTRUCTION)
		memset(marks, PD_MARK_PADDING, size);
	else if (pd_is_return_thunk(name))
		memset(marks,
		       PD_MARK_START | PD_MARK_PASSES_ON | PD_MARK_FRAMELESS |
			       PD_INSN_INDIRECT_JUMP,
		       size);
	else if (pd_is_stub_name(name))
		memset(marks, PD_MARK_START | PD_MARK_PASSES_ON | PD_INSN_INDIRECT_JUMP, size);
	else
		return false;
	return true;
}

/*
 * Marks each byte of the region. As in llvm-profgen, the prologue is a function's first two
 * instructions, and an epilogue is a return and the instruction before it.
 */
static void decode_region(struct pd_instructions *code, const struct pd_code_region *region)
{
	const struct pd_code bytes = { &code->arch, pd_region_code(&code->map, region),
				       region->start };
	uint8_t *marks = code->marks + pd_offset_of_address(code, region->start), *previous = marks;
	if (pd_has_patches(&code->patches) && mark_rewritten_region(region, marks))
		return;
	const bool is_plt = pd_is_plt(region) &&
			    pd_u64map_get(&code->named_stubs, region->section->address) == PD_NONE;
	memset(marks, is_plt ? PD_MARK_STUB : PD_MARK_INSIDE, bytes.bytes.size);
	if (is_plt)
		return;
	const bool is_function = region->symbol && region->symbol->size;
	const bool passes_on =
		pd_is_plt(region) || (region->symbol && pd_is_stub_name(region->symbol->name));
	code->has_met_stub |= passes_on;
	pd_code_each(instruction, bytes) {
		uint8_t *mark = marks + (instruction.address - region->start);
		*mark = (uint8_t)(PD_MARK_START | instruction.kind |
				  (passes_on ? PD_MARK_PASSES_ON : 0) |
				  (instruction.is_patched ? PD_MARK_PATCHED : 0));
		if (instruction.kind == PD_INSN_RETURN)
			*previous |= PD_MARK_FRAMELESS;
		if (instruction.kind == PD_INSN_RETURN || (is_function && previous == marks))
			*mark |= PD_MARK_FRAMELESS;
		previous = mark;
	}
}

uint8_t pd_mark_slowly(struct pd_instructions *code, uint32_t offset)
{
	const uint64_t address = pd_address_of_offset(code, offset);
	const struct pd_code_region *region = address ? pd_region_at(&code->map, address) : NULL;
	if (region)
		decode_region(code, region);
	if (!code->marks[offset] || offset == PD_EXTERNAL)
		code->marks[offset] = PD_MARK_NOT_CODE;
	return code->marks[offset];
}

uint32_t pd_call_before(struct pd_instructions *code, uint32_t offset)
{
	for (uint32_t back = 1; back <= LONGEST_INSTRUCTION && back < offset; back++) {
		if (pd_mark_at(code, offset - back) != PD_MARK_INSIDE)
			return pd_is_call(pd_kind_at(code, offset - back)) ? offset - back
									   : PD_EXTERNAL;
	}
	return PD_EXTERNAL;
}

bool pd_runs_through(struct pd_instructions *code, uint32_t first, uint32_t last)
{
	static const uint32_t always_taken = 1u << PD_INSN_CALL | 1u << PD_INSN_INDIRECT_CALL |
					     1u << PD_INSN_JUMP | 1u << PD_INSN_RETURN;
	for (uint32_t offset = first; offset < last; offset++) {
		const uint8_t mark = pd_mark_at(code, offset);
		/* A call or a jump may have become a no-op. */
		if ((mark & PD_MARK_PATCHED) && (mark & PD_MARK_KIND) != PD_INSN_RETURN)
			continue;
		if (mark & PD_MARK_START ? always_taken >> (mark & PD_MARK_KIND) & 1
					 : mark != PD_MARK_INSIDE)
			return false;
	}
	return first <= last;
}

uint32_t pd_instruction_size(const struct pd_instructions *code, uint64_t address)
{
	const uint32_t size = pd_instruction_at(&code->arch, code->elf, address).size;
	return PD_MAX(size, 1);
}
