#include "elf/producer.h"

#include "elf/contents.h"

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
	struct pd_producer producer = {
		.is_bolt = pd_elf_find(elf, ".note.bolt_info", NULL) ||
			   pd_elf_find(elf, ".bolt.org.text", NULL),
		.keeps_dead_records = is_gold_or_mold,
		.has_symbols_in_link_order = is_gold_or_mold || mentions(comment, "Linker: "),
	};
	struct pd_bytes before;
	for (struct pd_bytes rest = comment;
	     pd_bytes_cut(rest, "clang version ", &before, &rest);) {
		struct pd_bytes digits;
		uint64_t major;
		pd_bytes_cut(pd_bytes_head(rest, 4), ".", &digits, &before);
		if (!pd_parse_decimal(digits, &major))
			continue;
		if (!producer.oldest_clang || major < producer.oldest_clang)
			producer.oldest_clang = (uint32_t)major;
		producer.newest_clang = PD_MAX(producer.newest_clang, (uint32_t)major);
	}
	return producer;
}
