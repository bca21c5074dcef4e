/*
 * libelf reads REL and RELA. CREL, which LLVM writes with -Wa,--crel, stores each entry as its
 * difference from the one before:
 *
 *   header   a ULEB128: the count times 8, plus 4 if there are addends, plus a shift for offsets
 *   entry    a ULEB128 whose low bits say whether the symbol, the type and (if there are any) the
 *            addend change, and whose other bits are the step of the offset;
 *            then a SLEB128 for each that changes
 */
#include "object/elf/reloc_entries.h"

#include <errno.h>
#include <limits.h>

enum {
	NEW_SYMBOL = 1,
	NEW_TYPE = 2,
	NEW_ADDEND = 4,
	HEADER_SHIFT = 3,
	HEADER_HAS_ADDENDS = 4,
};

struct pd_error *pd_reloc_entries_open(const struct pd_elf *elf,
				       const struct pd_elf_section *section,
				       struct pd_reloc_entries *ret)
{
	*ret = (struct pd_reloc_entries){ .stored = pd_elf_stored(elf, section) };
	ret->cur = pd_cursor_at(&ret->stored, 0);
	if (section->flags & SHF_COMPRESSED)
		return pd_section_error(
			&ret->stored, 0,
			"relocations must not be compressed; decompress them with llvm-objcopy");
	if (section->type == PD_SHT_CREL) {
		const uint64_t header = pd_cursor_uleb(&ret->cur);
		ret->count = header / 8;
		ret->has_addends = header & HEADER_HAS_ADDENDS;
		ret->shift = header & HEADER_SHIFT;
		return pd_cursor_error(&ret->cur);
	}
	errno = 0;
	ret->table = elf_getdata(elf_getscn(elf->handle, section->index), NULL);
	ret->count = INT_MAX;
	ret->has_addends = section->type == SHT_RELA;
	if (ret->table)
		return NULL;
	return errno == ENOMEM ? pd_no_memory()
			       : pd_section_error(&ret->stored, 0, "the relocations are damaged");
}

static bool next_compact(struct pd_reloc_entries *entries, GElf_Rela *ret)
{
	struct pd_cursor *cur = &entries->cur;
	/*
	 * The flags and the step may take more than 64 bits, so the first byte is read by itself.
	 */
	const uint32_t flag_bits = entries->has_addends ? 3 : 2;
	const uint8_t first = pd_cursor_u8(cur);
	entries->offset += (first & 0x7fu) >> flag_bits;
	if (first & 0x80)
		entries->offset += pd_cursor_uleb(cur) << (7 - flag_bits);
	if (first & NEW_SYMBOL)
		entries->symbol += (uint32_t)pd_cursor_sleb(cur);
	if (first & NEW_TYPE)
		entries->type += (uint32_t)pd_cursor_sleb(cur);
	if (first & NEW_ADDEND && entries->has_addends)
		entries->addend += (uint64_t)pd_cursor_sleb(cur);
	const uint64_t offset = entries->offset << entries->shift;
	const bool is_32 = entries->stored.is_32;
	*ret = (GElf_Rela){ is_32 ? (uint32_t)offset : offset,
			    GELF_R_INFO(entries->symbol, entries->type),
			    is_32 ? (int32_t)entries->addend : (int64_t)entries->addend };
	return !cur->why;
}

bool pd_reloc_entries_next(struct pd_reloc_entries *entries, GElf_Rela *ret)
{
	const uint64_t index = entries->next++;
	if (index >= entries->count)
		return false;
	if (!entries->table)
		return next_compact(entries, ret);
	if (entries->has_addends)
		return gelf_getrela(entries->table, (int)index, ret);
	GElf_Rel entry;
	if (!gelf_getrel(entries->table, (int)index, &entry))
		return false;
	*ret = (GElf_Rela){ entry.r_offset, entry.r_info, 0 };
	return true;
}

struct pd_error *pd_reloc_entries_error(const struct pd_reloc_entries *entries)
{
	return pd_cursor_error(&entries->cur);
}
