/*
 * Linux rewrites its own code when it boots, when it loads a module, and whenever a static key or a
 * static call changes. What it writes depends on the processor and on the moment, and a recording
 * says neither. So each such place is decoded as one instruction, marked as patched, whose kind
 * allows all that the kernel may have put there:
 *
 *     in the file                     as it runs                 decoded as
 *     jmp __x86_return_thunk          ret, or another thunk      a return
 *     call __fentry__                 nop, or a tracer's call    a no-op
 *     call __x86_indirect_thunk_r11   call *%r11; nop            a call whose callee is open
 *     call __SCT__name                any call, or nop           the same
 *     a static key's nop or jmp       the other of the two       a conditional jump
 *     an alternative                  any of its replacements    by the branches in all of them
 *
 * The first four are known by the name of their target. The last two look like any other code, and
 * are read from the tables __jump_table and .altinstructions.
 *
 * A module is not linked yet, so its branches also get their targets from its relocations here.
 */
#include "object/code/patches.h"

#include "base/numbering.h"
#include "object/elf/module.h"
#include "object/elf/segments.h"

void pd_patches_deinit(struct pd_patches *patches)
{
	pd_vec_free(&patches->sites);
	pd_u64map_deinit(&patches->by_address);
}

/* Until it is relocated, a branch leads to its own end on x86, and to itself on AArch64. */
static void link_branch(const struct pd_linkage *linkage, struct pd_instruction *branch)
{
	const struct pd_reference *reference =
		linkage->elf->is_object ? pd_reference_in(linkage, branch->address, branch->size)
					: NULL;
	if (reference && !reference->is_defined)
		branch->target = PD_UNLINKED;
	else if (reference)
		branch->target +=
			reference->address + (uint64_t)reference->addend - reference->place;
}

static void become(struct pd_instruction *instruction, enum pd_instruction_kind kind,
		   uint64_t target)
{
	instruction->kind = kind;
	instruction->target = target;
	instruction->is_patched = true;
	instruction->is_nop = instruction->halts = false;
	instruction->work = PD_WORK_OTHER;
}

static void revise_branch(const struct pd_linkage *linkage, struct pd_instruction *branch)
{
	if (!pd_has_target(branch->kind))
		return;
	link_branch(linkage, branch);
	const struct pd_callee callee = pd_callee_of(linkage, *branch);
	if (callee.route == PD_ROUTE_THUNK)
		branch->is_patched = true;
	else if (branch->kind == PD_INSN_JUMP && pd_is_return_thunk(callee.name))
		become(branch, PD_INSN_RETURN, 0);
	else if (branch->kind == PD_INSN_CALL && pd_bytes_is(callee.name, "__fentry__"))
		become(branch, PD_INSN_OTHER, 0);
}

static void revise(const void *context, struct pd_instruction *instruction, size_t room)
{
	const struct pd_patches *patches = context;
	const uint32_t number = pd_u64map_get(&patches->by_address, instruction->address);
	const struct pd_patch_site *site = number == PD_NONE ? NULL : &patches->sites.items[number];
	if (!site || site->size > room) {
		revise_branch(patches->linkage, instruction);
		return;
	}
	become(instruction, site->kind, site->target);
	instruction->size = site->size;
}

/* The site at an address, which is added if it is new. NULL when memory runs out. */
static struct pd_patch_site *site_at(struct pd_patches *patches, uint64_t address, uint8_t size)
{
	const uint32_t number = pd_vec_find_or_add(&patches->sites, &patches->by_address, address,
						   (struct pd_patch_site){ 0 });
	if (number == PD_NONE)
		return NULL;
	struct pd_patch_site *site = &patches->sites.items[number];
	site->size = PD_MAX(site->size, size);
	return site;
}

/*
 * A table whose entries start with two addresses, each as 32 bits of distance from its own field.
 */
struct table {
	const struct pd_elf *elf;
	uint64_t address;
	struct pd_bytes bytes;
	uint8_t *relocated; /* in a module, the copy that `bytes` points to */
};

static void table_deinit(struct table *table)
{
	free(table->relocated);
}

static uint64_t address_in(const struct table *table, size_t offset)
{
	uint32_t distance;
	memcpy(&distance, table->bytes.data + offset, sizeof(distance));
	const uint64_t address = table->address + offset + (uint64_t)(int32_t)le32toh(distance);
	return table->elf->is_32 ? (uint32_t)address : address;
}

static struct pd_error *open_section(struct pd_elf *elf, const char *name, struct table *ret)
{
	*ret = (struct table){ .elf = elf };
	const struct pd_elf_section *section = pd_elf_find(elf, name, NULL);
	if (!section)
		return NULL;
	struct pd_section stored = pd_elf_stored(elf, section);
	ret->address = section->address;
	ret->bytes = (struct pd_bytes){ stored.data, stored.size };
	if (!section->relocations || !stored.size)
		return NULL;
	if (!(ret->relocated = malloc(stored.size)))
		return pd_no_memory();
	ret->bytes.data = stored.data = memcpy(ret->relocated, stored.data, stored.size);
	return pd_elf_relocate(elf, &elf->sections.items[section->relocations], &stored,
			       ret->relocated);
}

/* In vmlinux the table is a part of .rodata, between two symbols. */
static struct pd_error *find_jump_table(const struct pd_linkage *linkage, struct table *ret)
{
	struct pd_elf_symtab symbols;
	PD_TRY(pd_elf_symtab(linkage->symbols->elf, &symbols));
	uint64_t end = 0;
	struct pd_elf_symbol symbol;
	for (size_t i = 0; pd_elf_symbol(&symbols, i, &symbol); i++) {
		if (!strcmp(symbol.name, "__start___jump_table"))
			ret->address = symbol.address;
		else if (!strcmp(symbol.name, "__stop___jump_table"))
			end = symbol.address;
	}
	if (ret->address && ret->address < end)
		ret->bytes =
			pd_bytes_head(pd_data_at(linkage->elf, ret->address), end - ret->address);
	return NULL;
}

/* An entry has the place of a jump or a no-op, the jump's target, and a word for the key. */
static struct pd_error *add_static_keys(struct pd_patches *patches, struct pd_elf *elf)
{
	PD_SCOPED(table) table = { 0 };
	PD_TRY(open_section(elf, "__jump_table", &table));
	if (!table.bytes.size && !elf->is_object)
		PD_TRY(find_jump_table(patches->linkage, &table));
	const size_t size = 2 * sizeof(uint32_t) + (elf->is_32 ? 4 : 8);
	for (size_t at = 0; at + size <= table.bytes.size; at += size) {
		const struct pd_instruction jump =
			pd_instruction_at(&patches->linkage->arch, elf, address_in(&table, at));
		if (!jump.size)
			continue;
		struct pd_patch_site *site = site_at(patches, jump.address, jump.size);
		if (!site)
			return pd_no_memory();
		site->kind = PD_INSN_CONDITIONAL;
		site->target = address_in(&table, at + sizeof(uint32_t));
	}
	return NULL;
}

/*
 * Widens the kind of a site to allow the branches in one of its forms, the original or a
 * replacement. If one form calls and another jumps, the site counts as a call. A jump to
 * .altinstr_aux is ignored: it tests the processor only until the kernel has patched it, early in
 * the boot.
 */
static void allow_branches_of(const struct pd_linkage *linkage, struct pd_code form,
			      struct pd_patch_site *site)
{
	pd_code_each(decoded, form) {
		struct pd_instruction branch = decoded;
		revise_branch(linkage, &branch);
		const struct pd_elf_section *to = pd_elf_section_at(linkage->elf, branch.target);
		if (pd_has_target(branch.kind) &&
		    (branch.target - form.address <= form.bytes.size ||
		     (to && !strcmp(to->name, ".altinstr_aux"))))
			continue;
		if (pd_is_call(branch.kind))
			*site = (struct pd_patch_site){ 0, PD_INSN_INDIRECT_CALL, site->size };
		else if (site->kind == PD_INSN_OTHER && branch.kind != PD_INSN_OTHER &&
			 branch.kind != PD_INSN_INVALID)
			*site = (struct pd_patch_site){ branch.target, PD_INSN_CONDITIONAL,
							site->size };
	}
}

/*
 * An entry has the places of the original and of its replacement, a feature of the processor, and
 * the two lengths. The kernel's versions differ in the rest, and do not say which they are.
 */
struct alternative_format {
	size_t size, lengths_at;
};

static bool has_format(const struct table *table, struct alternative_format format)
{
	if (table->bytes.size % format.size)
		return false;
	for (size_t at = 0; at < table->bytes.size; at += format.size) {
		const uint8_t *lengths = table->bytes.data + at + format.lengths_at;
		if (!pd_elf_is_code(pd_elf_section_at(table->elf, address_in(table, at))) ||
		    lengths[1] > lengths[0])
			return false;
	}
	return true;
}

static bool add_alternatives_as(struct pd_patches *patches, const struct table *table,
				struct alternative_format format)
{
	const struct pd_linkage *linkage = patches->linkage;
	for (size_t at = 0; at < table->bytes.size; at += format.size) {
		const uint8_t *lengths = table->bytes.data + at + format.lengths_at;
		if (!lengths[0])
			continue;
		struct pd_patch_site *site = site_at(patches, address_in(table, at), lengths[0]);
		if (!site)
			return false;
		for (size_t form = 0; form < 2; form++)
			allow_branches_of(
				linkage,
				pd_code_in(&linkage->arch, linkage->elf,
					   address_in(table, at + form * sizeof(uint32_t)),
					   lengths[form]),
				site);
	}
	return true;
}

/* With a table of an unknown format, samples in its sites count as not fitting the code. */
static struct pd_error *add_alternatives(struct pd_patches *patches, struct pd_elf *elf)
{
	static const struct alternative_format formats[] = {
		{ 14, 12 }, /* x86 since Linux 6.3 */
		{ 12, 10 }, /* x86 since 5.13, and AArch64 */
		{ 13, 10 }, /* x86 before that */
	};
	PD_SCOPED(table) table = { 0 };
	PD_TRY(open_section(elf, ".altinstructions", &table));
	for (size_t i = 0; i < PD_COUNT(formats); i++) {
		if (has_format(&table, formats[i]))
			return add_alternatives_as(patches, &table, formats[i]) ? NULL
										: pd_no_memory();
	}
	return NULL;
}

struct pd_error *pd_patches_attach(struct pd_patches *patches, struct pd_elf *elf,
				   struct pd_linkage *linkage)
{
	if (!pd_elf_is_kernel(elf) && !pd_elf_is_module(elf))
		return NULL;
	patches->linkage = linkage;
	PD_TRY(add_alternatives(patches, elf));
	PD_TRY(add_static_keys(patches, elf));
	linkage->arch.reviser = (struct pd_reviser){ revise, patches };
	return NULL;
}
