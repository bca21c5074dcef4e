#include "object/code/objdump.h"

/* GNU objdump puts the later bytes of a long instruction on lines of their own. */
static bool is_only_bytes(struct pd_bytes text)
{
	uint64_t value;
	for (struct pd_bytes word; (word = pd_bytes_word(&text)).size;) {
		if (word.size != 2 || !pd_parse_hex(word, &value))
			return false;
	}
	return true;
}

struct pd_objdump_line pd_objdump_parse(struct pd_bytes line)
{
	static const char section[] = "Disassembly of section ";
	struct pd_objdump_line parsed = { .kind = PD_OBJDUMP_OTHER };
	struct pd_bytes rest = line, after;
	if (pd_bytes_starts(line, section)) {
		pd_bytes_cut_last(pd_bytes_skip(line, strlen(section)), ':', &parsed.name, &after);
		parsed.kind = PD_OBJDUMP_SECTION;
		return parsed;
	}
	struct pd_bytes first = pd_bytes_word(&rest);
	const bool has_colon = pd_bytes_cut(first, ":", &first, &after);
	rest = pd_bytes_trim(rest);
	if (after.size || !pd_parse_hex(first, &parsed.address))
		return parsed;
	if (has_colon) {
		if (!is_only_bytes(rest) && !pd_bytes_starts(rest, "R_"))
			parsed.kind = PD_OBJDUMP_INSTRUCTION;
	} else if (pd_bytes_starts(rest, "<") &&
		   pd_bytes_cut(pd_bytes_skip(rest, 1), ">:", &parsed.name, &after)) {
		parsed.kind = PD_OBJDUMP_LABEL;
	} else if (pd_bytes_starts(rest, "<") && first.size >= 8) {
		parsed.kind = PD_OBJDUMP_INSTRUCTION; /* --prefix-addresses */
	}
	return parsed;
}
