#include "object/code/code.h"

static struct pd_bytes bytes_at(const struct pd_elf *elf, uint64_t address, bool must_be_code)
{
	const struct pd_elf_section *section = pd_elf_section_at(elf, address);
	if (!section || (must_be_code && !pd_elf_is_code(section)))
		return (struct pd_bytes){ 0 };
	const struct pd_section stored = pd_elf_stored(elf, section);
	return pd_bytes_skip((struct pd_bytes){ stored.data, stored.size },
			     address - section->address);
}

struct pd_bytes pd_data_at(const struct pd_elf *elf, uint64_t address)
{
	return bytes_at(elf, address, false);
}

struct pd_bytes pd_code_at(const struct pd_elf *elf, uint64_t address)
{
	return bytes_at(elf, address, true);
}
