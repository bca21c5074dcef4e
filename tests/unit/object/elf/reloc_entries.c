#include "object/elf/reloc_entries.h"
#include "unit/unit.h"

/*
 * Three entries with addends, whose offsets are shifted by 2. The first changes all three fields,
 * the second has a step of 0x25 that needs two bytes, and the third goes back by a symbol.
 */
static const uint8_t compact[] = { 3 * 8 + 4 + 2, 1 << 3 | 7, 5,	  10,  0x7c,
				   0x80 | 5 << 3, 2,	      1 << 3 | 1, 0x7f };

static struct pd_error *describe(size_t size, struct pd_sink *text)
{
	const struct pd_elf elf = { .path = "a.o", .image = { compact, size } };
	const struct pd_elf_section section = {
		.name = ".crel.text", .size = size, .index = 1, .type = PD_SHT_CREL
	};
	struct pd_reloc_entries entries;
	PD_TRY(pd_reloc_entries_open(&elf, &section, &entries));
	for (GElf_Rela entry; pd_reloc_entries_next(&entries, &entry);)
		pd_put_format(text, "%d:%d,%d,%d ", (int)entry.r_offset,
			      (int)GELF_R_SYM(entry.r_info), (int)GELF_R_TYPE(entry.r_info),
			      (int)entry.r_addend);
	return pd_reloc_entries_error(&entries);
}

PD_TEST(compact_entries_build_on_the_one_before)
{
	PD_SCOPED(pd_sink) text = { 0 };
	assert_ok(describe(sizeof(compact), &text));
	assert_wrote(&text, "4:5,10,-4 152:5,10,-4 156:4,10,-4 ");
}
END_TEST

PD_TEST(every_truncation_of_compact_entries_is_an_error)
{
	for (size_t size = 0; size < sizeof(compact); size++) {
		PD_SCOPED(pd_sink) text = { 0 };
		assert_fails(describe(size, &text), "a.o: .crel.text");
	}
}
END_TEST
