#include "lookup/oops.h"

#include "object/elf/module.h"

static bool parse_word(struct pd_bytes word, struct pd_oops_address *ret)
{
	struct pd_bytes numbers, offset, size, label;
	if (!pd_bytes_cut(word, "+0x", &ret->function, &numbers) ||
	    !pd_bytes_cut(numbers, "/0x", &offset, &size))
		return false;
	/* As in "0010:f+0x1/0x8", "call_site=f+0x1/0x8" and "(f+0x1/0x8)". */
	for (const char *separator = ":=("; *separator; separator++) {
		if (pd_bytes_cut_last(ret->function, *separator, &label, &word))
			ret->function = word;
	}
	pd_bytes_cut(size, ")", &size, &word);
	return ret->function.size && pd_parse_hex(offset, &ret->offset) &&
	       pd_parse_hex(size, &ret->size);
}

/* These words start the lines that give the faulting instruction, on x86 and AArch64. */
static bool introduces_instruction(struct pd_bytes word)
{
	return pd_bytes_is(word, "RIP:") || pd_bytes_is(word, "EIP:") || pd_bytes_is(word, "pc") ||
	       pd_bytes_is(word, "WARNING:");
}

bool pd_oops_parse(struct pd_bytes line, struct pd_oops_address *ret)
{
	*ret = (struct pd_oops_address){ 0 };
	struct pd_bytes word, inside;
	while ((word = pd_bytes_word(&line)).size && !parse_word(word, ret)) {
		ret->is_in_line = true;
		ret->is_instruction |= introduces_instruction(word);
	}
	line = pd_bytes_trim(line);
	if (pd_bytes_starts(line, "[")) {
		pd_bytes_cut(pd_bytes_skip(line, 1), "]", &inside, &line);
		ret->module = pd_bytes_word(&inside);
		ret->build_id = pd_bytes_word(&inside);
	}
	return word.size;
}

bool pd_oops_is_of(const struct pd_oops_address *address, const struct pd_elf *elf)
{
	if (!address->module.size)
		return !address->is_in_line || !pd_elf_is_module(elf);
	return pd_elf_is_module(elf) &&
	       pd_is_same_module_name(address->module, pd_module_name(elf));
}

bool pd_oops_is_of_other_build(const struct pd_oops_address *address, const struct pd_elf *elf)
{
	for (size_t i = 0; i < PD_MIN(address->build_id.size / 2, elf->build_id.size); i++) {
		uint64_t byte;
		if (pd_parse_hex(pd_bytes_head(pd_bytes_skip(address->build_id, 2 * i), 2),
				 &byte) &&
		    byte != elf->build_id.data[i])
			return true;
	}
	return false;
}
