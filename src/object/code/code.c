#include "object/code/code.h"

static struct pd_bytes bytes_from(const struct pd_elf *elf, const struct pd_elf_section *section,
				  uint64_t address)
{
	const struct pd_section stored = pd_elf_stored(elf, section);
	return pd_bytes_skip((struct pd_bytes){ stored.data, stored.size },
			     address - section->address);
}

struct pd_bytes pd_data_at(const struct pd_elf *elf, uint64_t address)
{
	const struct pd_elf_section *section = pd_elf_section_at(elf, address);
	return section ? bytes_from(elf, section, address) : (struct pd_bytes){ 0 };
}

struct pd_bytes pd_code_at(const struct pd_elf *elf, uint64_t address)
{
	const struct pd_elf_section *section = pd_elf_section_at(elf, address);
	return pd_elf_is_code(section) ? bytes_from(elf, section, address) : (struct pd_bytes){ 0 };
}
