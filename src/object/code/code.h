/* A stretch of machine code, and the one loop over its instructions. */
#pragma once
#include "object/elf/file.h"
#include "object/isa/arch.h"

/** The bytes of some code, with their address and their decoder. Both are borrowed. */
struct pd_code {
	const struct pd_arch *arch;
	struct pd_bytes bytes;
	uint64_t address; /* of the first byte */
};

/** The file's bytes from `address` to the end of its section. Empty if it stores none there. */
struct pd_bytes pd_data_at(const struct pd_elf *elf, uint64_t address);
/** The same, but empty unless the section is executable. */
struct pd_bytes pd_code_at(const struct pd_elf *elf, uint64_t address);

/** The `size` bytes of code at `address`, or fewer if the section ends sooner. */
static inline struct pd_code pd_code_in(const struct pd_arch *arch, const struct pd_elf *elf,
					uint64_t address, uint64_t size)
{
	return (struct pd_code){ arch, pd_bytes_head(pd_code_at(elf, address), size), address };
}

/** Decodes at `address`. Outside the code, the result is invalid and has size 0. */
static inline struct pd_instruction pd_code_decode(struct pd_code code, uint64_t address)
{
	return pd_arch_decode(code.arch, pd_bytes_skip(code.bytes, address - code.address),
			      address);
}

/** Decodes at `address` in a file. Where it has no code, the result is invalid and has size 0. */
static inline struct pd_instruction pd_instruction_at(const struct pd_arch *arch,
						      const struct pd_elf *elf, uint64_t address)
{
	return pd_arch_decode(arch, pd_code_at(elf, address), address);
}

/**
 * Declares `instruction`, each instruction of a pd_code in turn (a linear sweep). Bytes that cannot
 * be decoded come as invalid instructions. `code` is evaluated more than once.
 */
#define pd_code_each(instruction, code)                                                \
	for (struct pd_instruction instruction = pd_code_decode(code, (code).address); \
	     instruction.size;                                                         \
	     instruction = pd_code_decode(code, instruction.address + instruction.size))

/** Whether it is part of the procedure linkage table: .plt, .plt.got, .plt.sec or .iplt. */
static inline bool pd_is_plt_section(const struct pd_elf_section *section)
{
	return section && (pd_bytes_starts(pd_bytes_of(section->name), ".plt") ||
			   pd_bytes_is(pd_bytes_of(section->name), ".iplt"));
}
