#include "object/elf/producer.h"

#include "object/elf/contents.h"

/* A set has 64 bits, so all versions from this one on share the last. */
#define LAST_VERSION 63

pd_clang_set pd_clangs_with(enum pd_clang_trait trait)
{
	static const uint8_t first_version[] = {
		[PD_CLANG_RELATIVE_RECORDS] = 16,
		[PD_CLANG_LINK_ORDER] = 17,
		[PD_CLANG_INTERLEAVED_CALLS] = 19,
		[PD_CLANG_REFUSES_RELAXATION] = 22,
	};
	return UINT64_MAX << first_version[trait];
}

pd_clang_set pd_clangs_named(struct pd_bytes text)
{
	pd_clang_set clangs = 0;
	struct pd_bytes before, digits;
	while (pd_bytes_cut(text, "clang version ", &before, &text)) {
		uint64_t major;
		pd_bytes_cut(pd_bytes_head(text, 4), ".", &digits, &before);
		if (pd_parse_decimal(digits, &major))
			clangs |= (pd_clang_set)1 << PD_MIN(major, LAST_VERSION);
	}
	return clangs;
}

static bool mentions(struct pd_bytes text, const char *word)
{
	struct pd_bytes before;
	return pd_bytes_cut(text, word, &before, &text);
}

struct pd_producer pd_producer_of(struct pd_elf *elf)
{
	const struct pd_bytes comment = pd_elf_peek(elf, ".comment");
	const bool is_gold_or_mold =
		mentions(comment, "mold ") || pd_elf_find(elf, ".note.gnu.gold-version", NULL);
	return (struct pd_producer){
		.clangs = pd_clangs_named(comment),
		.has_rustc = mentions(comment, "rustc version "),
		.is_bolt = pd_elf_find(elf, ".note.bolt_info", NULL) ||
			   pd_elf_find(elf, ".bolt.org.text", NULL) ||
			   pd_elf_find(elf, ".bolt.org.eh_frame", NULL),
		.ignores_link_order = is_gold_or_mold,
		.has_symbols_in_link_order = is_gold_or_mold || mentions(comment, "Linker: "),
	};
}
