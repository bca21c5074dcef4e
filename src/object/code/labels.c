#include "object/code/labels.h"

#define STUB_SIZE 16u
#define SHORT_STUB_SIZE 8u /* in .plt.got */

/* PLT stubs have no symbols. Each is found by its jump, and named after that jump's GOT slot. */
static struct pd_error *find_stubs(struct pd_labels *labels, const struct pd_elf_section *section)
{
	const struct pd_linkage *linkage = &labels->linkage;
	const struct pd_code code =
		pd_code_in(&linkage->arch, linkage->elf, section->address, section->size);
	pd_code_each(jump, code) {
		const struct pd_reference *slot = pd_slot_of_branch(linkage, jump);
		if (!slot || jump.kind != PD_INSN_INDIRECT_JUMP)
			continue;
		/* A short stub opens with its jump; a long one may have endbr before it. */
		const uint64_t start =
			jump.address -
			(jump.address % SHORT_STUB_SIZE ? jump.address % STUB_SIZE : 0);
		const uint32_t index = (uint32_t)(slot - linkage->references.items);
		if (!pd_vec_push(&labels->stubs, (struct pd_keyed){ start, index }))
			return pd_no_memory();
	}
	return NULL;
}

struct pd_error *pd_labels_load(struct pd_elf *elf, const struct pd_symbols *symbols,
				struct pd_labels *ret)
{
	static const char *const tables[] = { ".plt", ".plt.got", ".plt.sec" };
	*ret = (struct pd_labels){ 0 };
	PD_TRY(pd_linkage_load(elf, symbols, &ret->linkage));
	for (size_t i = 0; i < PD_COUNT(tables) && !elf->is_object; i++) {
		const struct pd_elf_section *section = pd_elf_find(elf, tables[i], NULL);
		if (section)
			PD_TRY(find_stubs(ret, section));
	}
	return pd_vec_sort_by_key(&ret->stubs) ? NULL : pd_no_memory();
}

void pd_labels_deinit(struct pd_labels *labels)
{
	pd_linkage_deinit(&labels->linkage);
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
	const char *name = labels->linkage.references.items[labels->stubs.items[index].index].name;
	return (struct pd_label){ pd_bytes_of(name), "@plt", 0 };
}

static struct pd_label label_at(const struct pd_labels *labels, uint64_t address)
{
	const struct pd_label stub = pd_stub_label(labels, address);
	if (stub.name.size)
		return stub;
	const struct pd_elf *elf = labels->linkage.elf;
	const struct pd_symbols *symbols = labels->linkage.symbols;
	const struct pd_symbol *symbol = pd_symbol_at(symbols, address);
	const size_t started = symbol ? 0 : pd_vec_count_up_to(&symbols->by_address, address);
	if (started) {
		/*
		 * Assembly often gives no size, so the last symbol before it counts if it has none.
		 */
		symbol = &symbols->list.items[symbols->by_address.items[started - 1].index];
		if (symbol->size ||
		    pd_elf_section_at(elf, address) != pd_elf_section_at(elf, symbol->address))
			symbol = NULL;
	}
	if (symbol)
		return (struct pd_label){ symbol->name, "", (int64_t)(address - symbol->address) };
	const struct pd_reference *slot =
		pd_is_in_got(elf, address) ? pd_reference_in(&labels->linkage, address, 1) : NULL;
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
		labels->linkage.elf->is_object
			? pd_reference_in(&labels->linkage, address, text->instruction.size)
			: NULL;
	if (!reference && !is_relative)
		return (struct pd_referent){ 0 };
	if (!reference)
		return (struct pd_referent){ target, true, false, label_at(labels, target) };

	/*
	 * The linker counts a relative address from the relocated field, and the processor from the
	 * end of the instruction. A REL relocation has no addend: that is what the field itself
	 * holds.
	 */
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
