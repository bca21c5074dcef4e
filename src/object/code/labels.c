#include "object/code/labels.h"

#define STUB_SIZE 16u
#define SHORT_STUB_SIZE 8u
#define STUB_JUMP_SIZE 6u /* ff, ModR/M and a displacement */
#define JUMP_THROUGH_ADDRESS 0x25
#define JUMP_THROUGH_EBX 0xa3

/* The first reference whose place is from `first` up to, not including, `end`. */
static const struct pd_reference *reference_in(const struct pd_labels *labels, uint64_t first,
					       uint64_t end)
{
	const size_t index = pd_vec_count_below(&labels->references, first);
	return index < labels->references.count && labels->references.items[index].place < end
		       ? &labels->references.items[index]
		       : NULL;
}

/* The GOT entry that a stub's jump, which ends at `end`, goes through. */
static const struct pd_reference *slot_of(const struct pd_labels *labels, const uint8_t *jump,
					  uint64_t end, uint64_t got)
{
	uint32_t stored;
	memcpy(&stored, jump + 2, sizeof(stored));
	uint64_t slot = (uint64_t)(int32_t)le32toh(stored);
	if (jump[1] != JUMP_THROUGH_ADDRESS && jump[1] != JUMP_THROUGH_EBX)
		return NULL;
	if (labels->elf->header.e_machine == EM_X86_64)
		slot += end;
	else
		slot = (uint32_t)(slot + (jump[1] == JUMP_THROUGH_EBX ? got : 0));
	return reference_in(labels, slot, slot + 1);
}

static struct pd_error *find_stubs(struct pd_labels *labels, const struct pd_arch *arch,
				   const struct pd_elf_section *section)
{
	const struct pd_elf_section *got = pd_elf_find(labels->elf, ".got.plt", NULL);
	if (!got)
		got = pd_elf_find(labels->elf, ".got", NULL);
	uint64_t address = section->address;
	for (struct pd_bytes code = pd_code_at(labels->elf, address); code.size;) {
		const struct pd_instruction jump = pd_arch_decode(arch, code, address);
		const struct pd_reference *slot =
			jump.kind == PD_INSN_INDIRECT_JUMP && jump.size >= STUB_JUMP_SIZE
				? slot_of(labels, code.data + jump.size - STUB_JUMP_SIZE,
					  address + jump.size, got ? got->address : 0)
				: NULL;
		/* A short stub opens with its jump; a long one may have endbr before it. */
		const uint64_t start =
			address - (address % SHORT_STUB_SIZE ? address % STUB_SIZE : 0);
		if (slot &&
		    !pd_vec_push(&labels->stubs,
				 (struct pd_keyed){ start,
						    (uint32_t)(slot - labels->references.items) }))
			return pd_no_memory();
		code = pd_bytes_skip(code, jump.size);
		address += jump.size;
	}
	return NULL;
}

struct pd_error *pd_labels_load(struct pd_elf *elf, const struct pd_symbols *symbols,
				struct pd_labels *ret)
{
	static const char *const tables[] = { ".plt", ".plt.got", ".plt.sec" };
	*ret = (struct pd_labels){ .elf = elf, .symbols = symbols };
	PD_TRY(pd_elf_references(elf, &ret->references));
	struct pd_arch arch;
	pd_arch_init(&arch, elf->header.e_machine);
	for (size_t i = 0; i < PD_COUNT(tables) && !elf->is_object; i++) {
		const struct pd_elf_section *section = pd_elf_find(elf, tables[i], NULL);
		if (section)
			PD_TRY(find_stubs(ret, &arch, section));
	}
	return pd_vec_sort_by_key(&ret->stubs) ? NULL : pd_no_memory();
}

void pd_labels_deinit(struct pd_labels *labels)
{
	pd_vec_free(&labels->references);
	pd_vec_free(&labels->stubs);
}

struct pd_label pd_stub_label(const struct pd_labels *labels, uint64_t address)
{
	/* This is asked of every instruction, and nearly all lie outside the PLT. */
	const size_t count = labels->stubs.count;
	if (!count || address < labels->stubs.items[0].key ||
	    address > labels->stubs.items[count - 1].key)
		return (struct pd_label){ 0 };
	const size_t index = pd_vec_count_below(&labels->stubs, address);
	if (labels->stubs.items[index].key != address)
		return (struct pd_label){ 0 };
	const char *name = labels->references.items[labels->stubs.items[index].index].name;
	return (struct pd_label){ pd_bytes_of(name), "@plt", 0 };
}

static struct pd_label label_at(const struct pd_labels *labels, uint64_t address)
{
	const struct pd_label stub = pd_stub_label(labels, address);
	if (stub.name.size)
		return stub;
	const struct pd_symbols *symbols = labels->symbols;
	const struct pd_symbol *symbol = pd_symbol_at(symbols, address);
	const size_t started = symbol ? 0 : pd_vec_count_up_to(&symbols->by_address, address);
	if (started) {
		/* Assembly often gives no size. */
		symbol = &symbols->list.items[symbols->by_address.items[started - 1].index];
		if (symbol->size || pd_elf_section_at(labels->elf, address) !=
					    pd_elf_section_at(labels->elf, symbol->address))
			symbol = NULL;
	}
	if (symbol)
		return (struct pd_label){ symbol->name, "", (int64_t)(address - symbol->address) };
	const struct pd_elf_section *section = pd_elf_section_at(labels->elf, address);
	const struct pd_reference *slot = section && !strncmp(section->name, ".got", strlen(".got"))
						  ? reference_in(labels, address, address + 1)
						  : NULL;
	return slot ? (struct pd_label){ pd_bytes_of(slot->name), "@got", 0 }
		    : (struct pd_label){ 0 };
}

struct pd_referent pd_referent_of(const struct pd_labels *labels, const struct pd_x86_text *text,
				  uint64_t address, uint64_t shown_address)
{
	const bool is_branch = pd_has_target(text->instruction.kind);
	const bool is_relative = is_branch || text->has_reference;
	const uint64_t end = address + text->instruction.size;
	const uint64_t target =
		(is_branch ? text->instruction.target : text->reference) + address - shown_address;
	const struct pd_reference *reference =
		labels->elf->is_object ? reference_in(labels, address, end) : NULL;
	if (!reference && !is_relative)
		return (struct pd_referent){ 0 };
	if (!reference)
		return (struct pd_referent){ target, true, false, label_at(labels, target) };

	/* The distance is from the place, and REL leaves its addend in the instruction. */
	uint64_t offset = (uint64_t)reference->addend;
	if (is_relative)
		offset += end - reference->place + (uint64_t)(int32_t)(target - end);
	struct pd_referent referent = { reference->address + offset,
					reference->is_defined && is_branch,
					true,
					{ .suffix = "" } };
	if (referent.has_address)
		referent.label = label_at(labels, referent.address);
	if (!referent.label.name.size)
		referent.label =
			(struct pd_label){ pd_bytes_of(reference->name), "", (int64_t)offset };
	return referent;
}
