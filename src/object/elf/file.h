/* An ELF image in memory: its header and its sections. Only object/elf calls libelf. */
#pragma once
#include <gelf.h>

#include "base/cursor.h"
#include "base/sort.h"
#include "base/u64map.h"
#include "base/vec.h"

/** LLVM's compact relocations. */
#define PD_SHT_CREL 0x40000014u

struct pd_elf_section {
	const char *name;
	/*
	 * In an object file every section is at 0, so allocated ones are given distinct addresses
	 * here. Symbols and relocations follow suit, and nothing above needs a second kind of
	 * address. pd_elf_section_at turns one back into a section and an offset.
	 */
	uint64_t address;
	uint64_t offset, size, flags;
	uint32_t index, type, link, info;
	uint32_t relocations; /* in an object, the section of relocations for this one, or 0 */
	uint32_t same_hash;   /* private: the next section whose name has the same hash, or 0 */

	/* private: contents that had to be decompressed or relocated */
	uint8_t *owned;
	size_t owned_size;
	/* Set by pd_elf_overlay: `owned` replaces the bytes in the file. */
	bool is_overlaid;
};

struct pd_elf {
	char *path;	       /* for messages: "lib.a(member.o)" for a member */
	struct pd_bytes image; /* borrowed */
	bool is_mapped;	       /* image is a read-only view of a file */
	Elf *handle;
	GElf_Ehdr header;
	bool is_32, big_endian, is_object;
	uint32_t names_index; /* of .shstrtab */
	PD_VEC(struct pd_elf_section) sections;
	struct pd_bytes build_id; /* empty if the file has none */
	/* Told when a function that cannot return an error runs out of memory. May be NULL. */
	const struct pd_reporter *reporter;

	/* private: the allocated sections by address */
	PD_VEC(struct pd_keyed) by_address;
	struct pd_u64map by_name; /* from a name's hash to the first section that has it */
	/* The symbol table that relocations refer to, or NULL until one is applied. */
	struct pd_elf_symtab *relocation_symbols;
};

/**
 * Opens an ELF image. It refuses one that is cut short, and any other kind of file, saying what
 * that is.
 */
PD_MUST_USE struct pd_error *pd_elf_open(const char *path, struct pd_bytes image, bool is_mapped,
					 struct pd_elf **ret);
void pd_elf_destroy(struct pd_elf *elf);
PD_DEFINE_AUTO(pd_elf)

/**
 * Makes a file that was just opened read as it will after an edit. The first section called `name`,
 * which is added if there is none, gets a copy of the joined parts. Any others of that name become
 * empty.
 */
PD_MUST_USE struct pd_error *pd_elf_overlay(struct pd_elf *elf, const char *name,
					    const struct pd_bytes *parts, size_t count);

/**
 * The first section called `name`, or NULL. To get the next one, pass the previous result as
 * `after`. A file that lacks .debug_x gives .zdebug_x, which is its older, compressed form.
 */
const struct pd_elf_section *pd_elf_find(const struct pd_elf *elf, const char *name,
					 const struct pd_elf_section *after);

/** Loops over the sections called `name`, of which an object file can have many. */
#define pd_elf_each(section, elf, name)                                                    \
	for (const struct pd_elf_section *section = pd_elf_find(elf, name, NULL); section; \
	     section = pd_elf_find(elf, name, section))

/** The allocated section that holds `address` or, failing that, ends there. Or NULL. */
const struct pd_elf_section *pd_elf_section_at(const struct pd_elf *elf, uint64_t address);

/**
 * The section of `elf` that has the address and size of `other`, which is another file's. Or NULL.
 */
static inline const struct pd_elf_section *pd_elf_same_section(const struct pd_elf *elf,
							       const struct pd_elf_section *other)
{
	const struct pd_elf_section *own = pd_elf_section_at(elf, other->address);
	return own && own->address == other->address && own->size == other->size ? own : NULL;
}

static inline bool pd_elf_is_relocations(const struct pd_elf_section *section)
{
	return section->type == SHT_REL || section->type == SHT_RELA ||
	       section->type == PD_SHT_CREL;
}

/** Whether the file is long enough to have `size` bytes at `offset`. */
static inline bool pd_elf_has_bytes(const struct pd_elf *elf, uint64_t offset, uint64_t size)
{
	return offset <= elf->image.size && size <= elf->image.size - offset;
}

/** Whether the section is executable code. False for NULL. */
static inline bool pd_elf_is_code(const struct pd_elf_section *section)
{
	return section && (section->flags & SHF_EXECINSTR);
}

/** The section's bytes as they are in the file: none for SHT_NOBITS. */
struct pd_section pd_elf_stored(const struct pd_elf *elf, const struct pd_elf_section *section);

/** Whether what is loaded has been left out of the file, as by --only-keep-debug. */
bool pd_elf_is_debug_only(const struct pd_elf *elf);

/** A string table cut after its last NUL, so that every offset in it starts a C string. */
static inline struct pd_bytes pd_elf_strings(struct pd_section table)
{
	const uint8_t *last = table.size ? memrchr(table.data, 0, table.size) : NULL;
	return (struct pd_bytes){ table.data, last ? (size_t)(last - table.data) + 1 : 0 };
}
