/*
 * In an object file, the addresses in the probe and debug sections are still blank, and relocations
 * say how the linker will fill them in. To read those sections, this file does the same on a copy,
 * with the addresses that file.c made up for the object's sections. For example, R_X86_64_64
 * against .text with addend 0x20 stores the address of .text plus 0x20.
 *
 * Only the few types that compilers put in such sections are known. Any other is an error, since
 * skipping it would leave a wrong address.
 */
#include "object/elf/reloc.h"

#include <inttypes.h>
#include <limits.h>

#include "base/bounds.h"
#include "object/elf/reloc_entries.h"
#include "object/elf/symtab.h"

enum operation {
	STORE,
	STORE_DISTANCE, /* from the field itself */
	ADD,
	SUBTRACT,
	SKIP
};

struct kind {
	uint16_t machine;
	uint16_t type;
	uint8_t size;
	uint8_t operation;
};

/*
 * RISC-V writes the difference of two addresses as an ADD and a SUBTRACT of the same field. The
 * offsets of thread-local variables are skipped, since nothing here reads them.
 */
static const struct kind kinds[] = {
	{ EM_X86_64, R_X86_64_64, 8, STORE },
	{ EM_X86_64, R_X86_64_32, 4, STORE },
	{ EM_X86_64, R_X86_64_32S, 4, STORE },
	{ EM_X86_64, R_X86_64_DTPOFF32, 0, SKIP },
	{ EM_X86_64, R_X86_64_DTPOFF64, 0, SKIP },
	{ EM_386, R_386_32, 4, STORE },
	{ EM_386, R_386_TLS_LDO_32, 0, SKIP },
	{ EM_AARCH64, R_AARCH64_ABS64, 8, STORE },
	{ EM_AARCH64, R_AARCH64_ABS32, 4, STORE },
	{ EM_AARCH64, R_AARCH64_TLS_DTPREL, 0, SKIP },
	{ EM_ARM, R_ARM_ABS32, 4, STORE },
	{ EM_ARM, R_ARM_TLS_LDO32, 0, SKIP },
	{ EM_PPC, R_PPC_ADDR32, 4, STORE },
	{ EM_PPC, R_PPC_DTPREL32, 0, SKIP },
	{ EM_PPC64, R_PPC64_ADDR64, 8, STORE },
	{ EM_PPC64, R_PPC64_ADDR32, 4, STORE },
	{ EM_PPC64, R_PPC64_DTPREL64, 0, SKIP },
	{ EM_S390, R_390_64, 8, STORE },
	{ EM_S390, R_390_32, 4, STORE },
	{ EM_S390, R_390_TLS_LDO64, 0, SKIP },
	{ EM_MIPS, R_MIPS_32, 4, STORE },
	{ EM_MIPS, R_MIPS_64, 8, STORE },
	{ EM_MIPS, R_MIPS_TLS_DTPREL32, 0, SKIP },
	{ EM_RISCV, R_RISCV_64, 8, STORE },
	{ EM_RISCV, R_RISCV_32, 4, STORE },
	{ EM_RISCV, R_RISCV_ADD16, 2, ADD },
	{ EM_RISCV, R_RISCV_ADD32, 4, ADD },
	{ EM_RISCV, R_RISCV_ADD64, 8, ADD },
	{ EM_RISCV, R_RISCV_SUB16, 2, SUBTRACT },
	{ EM_RISCV, R_RISCV_SUB32, 4, SUBTRACT },
	{ EM_RISCV, R_RISCV_SUB64, 8, SUBTRACT },
	/* These are for the tables in which a kernel module lists the places to patch. */
	{ EM_X86_64, R_X86_64_PC32, 4, STORE_DISTANCE },
	{ EM_X86_64, R_X86_64_PC64, 8, STORE_DISTANCE },
	{ EM_386, R_386_PC32, 4, STORE_DISTANCE },
	{ EM_AARCH64, R_AARCH64_PREL32, 4, STORE_DISTANCE },
	{ EM_AARCH64, R_AARCH64_PREL64, 8, STORE_DISTANCE },
};

/* NULL for an unknown type. Type 0 means "no relocation" on every machine. */
static const struct kind *find_kind(uint16_t machine, uint64_t type)
{
	static const struct kind none = { .operation = SKIP };
	for (size_t i = 0; i < PD_COUNT(kinds); i++) {
		if (kinds[i].machine == machine && kinds[i].type == type)
			return &kinds[i];
	}
	return type ? NULL : &none;
}

/* Sets the field to `value`, plus what it held if `keeps_old`. */
static void patch(uint8_t *field, size_t size, bool big_endian, bool keeps_old, uint64_t value)
{
	for (size_t i = 0; i < size; i++, value >>= 8) {
		uint8_t *byte = &field[big_endian ? size - 1 - i : i];
		value += keeps_old ? *byte : 0;
		*byte = (uint8_t)value;
	}
}

/*
 * Looks for the symbol table only once: an object can have tens of thousands of sections to
 * relocate.
 */
static struct pd_error *load_symbols(struct pd_elf *elf)
{
	if (elf->relocation_symbols)
		return NULL;
	PD_FREE struct pd_elf_symtab *table = malloc(sizeof(*table));
	if (!table)
		return pd_no_memory();
	PD_TRY(pd_elf_symtab(elf, table));
	elf->relocation_symbols = PD_TAKE(table);
	return NULL;
}

struct pd_error *pd_elf_relocate(struct pd_elf *elf, const struct pd_elf_section *relocations,
				 const struct pd_section *target, uint8_t *bytes)
{
	PD_TRY(load_symbols(elf));
	struct pd_reloc_entries entries;
	PD_TRY(pd_reloc_entries_open(elf, relocations, &entries));
	for (GElf_Rela entry; pd_reloc_entries_next(&entries, &entry);) {
		const struct kind *kind =
			find_kind(elf->header.e_machine, GELF_R_TYPE(entry.r_info));
		if (!kind)
			return pd_section_error(target, entry.r_offset,
						"unknown relocation type %" PRIu64
						"; read the linked file",
						(uint64_t)GELF_R_TYPE(entry.r_info));
		if (kind->operation == SKIP)
			continue;
		struct pd_elf_symbol symbol;
		if (entry.r_offset > target->size || kind->size > target->size - entry.r_offset ||
		    !pd_elf_symbol(elf->relocation_symbols, GELF_R_SYM(entry.r_info), &symbol))
			return pd_section_error(
				target, entry.r_offset,
				"a relocation lies outside the section or names no symbol");
		uint64_t value = symbol.address + (uint64_t)entry.r_addend;
		if (kind->operation == STORE_DISTANCE)
			value -= elf->sections.items[relocations->info].address + entry.r_offset;
		patch(bytes + entry.r_offset, kind->size, elf->big_endian,
		      !entries.has_addends || kind->operation == ADD || kind->operation == SUBTRACT,
		      kind->operation == SUBTRACT ? -value : value);
	}
	return pd_reloc_entries_error(&entries);
}

/* The versions that a linked file needs of other files' symbols, such as GLIBC_2.34. */
struct versions {
	Elf_Data *of_symbols; /* each dynamic symbol's index into `names`; may be NULL */
	const char *names[PD_MAX_NEEDED_VERSIONS];
};

static Elf_Data *data_of(const struct pd_elf *elf, const char *name)
{
	const struct pd_elf_section *section = pd_elf_find(elf, name, NULL);
	return section ? elf_getdata(elf_getscn(elf->handle, section->index), NULL) : NULL;
}

/* The section is a linked list of files, each with a linked list of versions. */
static void read_versions(const struct pd_elf *elf, struct versions *ret)
{
	Elf_Data *needs = data_of(elf, ".gnu.version_r");
	const struct pd_elf_section *strings = pd_elf_find(elf, ".dynstr", NULL);
	ret->of_symbols = needs && strings ? data_of(elf, ".gnu.version") : NULL;
	size_t left = ret->of_symbols ? PD_MAX_NEEDED_VERSIONS : 0;
	GElf_Verneed file;
	for (uint64_t at = 0; left && at < INT_MAX && gelf_getverneed(needs, (int)at, &file);
	     at += file.vn_next ? file.vn_next : INT_MAX) {
		GElf_Vernaux version;
		for (uint64_t next = at + file.vn_aux;
		     --left && next < INT_MAX && gelf_getvernaux(needs, (int)next, &version);
		     next += version.vna_next ? version.vna_next : INT_MAX) {
			if (version.vna_other < PD_MAX_NEEDED_VERSIONS)
				ret->names[version.vna_other] =
					elf_strptr(elf->handle, strings->index, version.vna_name);
		}
	}
}

static const char *version_of(const struct versions *versions, uint64_t symbol)
{
	GElf_Versym index;
	return symbol < INT_MAX && gelf_getversym(versions->of_symbols, (int)symbol, &index) &&
			       index < PD_MAX_NEEDED_VERSIONS
		       ? versions->names[index]
		       : NULL;
}

static bool is_irelative(uint16_t machine, uint64_t type)
{
	return (machine == EM_X86_64 && type == R_X86_64_IRELATIVE) ||
	       (machine == EM_386 && type == R_386_IRELATIVE) ||
	       (machine == EM_AARCH64 && type == R_AARCH64_IRELATIVE);
}

/* Appends the entries of one relocation section. Their offsets count from `base`. */
static struct pd_error *add_references(const struct pd_elf_symtab *symbols,
				       const struct versions *versions,
				       const struct pd_elf_section *relocations, uint64_t base,
				       struct pd_references *ret)
{
	if (!pd_elf_is_relocations(relocations))
		return NULL;
	const struct pd_elf *elf = symbols->elf;
	struct pd_reloc_entries entries;
	PD_TRY(pd_reloc_entries_open(elf, relocations, &entries));
	/* Sections can overlap, so their sizes alone do not bound the list. */
	const size_t max_count = elf->image.size / 2;
	for (GElf_Rela entry; ret->count < max_count && pd_reloc_entries_next(&entries, &entry);) {
		struct pd_elf_symbol symbol = { .name = "" };
		if (GELF_R_SYM(entry.r_info) &&
		    !pd_elf_symbol(symbols, GELF_R_SYM(entry.r_info), &symbol))
			continue;
		const char *name = symbol.type == STT_SECTION && symbol.section
					   ? symbol.section->name
					   : symbol.name;
		const struct pd_reference reference = {
			.place = base + entry.r_offset,
			.name = name,
			.address = symbol.address,
			.addend = entry.r_addend,
			.is_defined = symbol.section,
			.is_ifunc = symbol.section ? symbol.type == STT_GNU_IFUNC
						   : is_irelative(elf->header.e_machine,
								  GELF_R_TYPE(entry.r_info)),
			.version = symbol.section || !symbol.name[0]
					   ? NULL
					   : version_of(versions, GELF_R_SYM(entry.r_info)),
		};
		if (!pd_vec_push(ret, reference))
			return pd_no_memory();
	}
	return pd_reloc_entries_error(&entries);
}

struct pd_error *pd_elf_references(struct pd_elf *elf, struct pd_references *ret)
{
	struct pd_elf_symtab symbols;
	PD_TRY(elf->is_object ? pd_elf_symtab(elf, &symbols)
			      : pd_elf_symtab_in(elf, pd_elf_find(elf, ".dynsym", NULL), &symbols));
	struct versions versions = { 0 };
	if (!elf->is_object)
		read_versions(elf, &versions);
	pd_vec_each(section, &elf->sections) {
		if (!elf->is_object && (section->flags & SHF_ALLOC))
			PD_TRY(add_references(&symbols, &versions, section, 0, ret));
		else if (elf->is_object && pd_elf_is_code(section) && section->relocations)
			PD_TRY(add_references(&symbols, &versions,
					      &elf->sections.items[section->relocations],
					      section->address, ret));
	}
	return pd_vec_sort_by_key(ret) ? NULL : pd_no_memory();
}
