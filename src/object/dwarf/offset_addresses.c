/*
 * A value of DW_FORM_LLVM_addrx_offset is a ULEB128 index and then a 4-byte offset: the same bytes
 * as a DW_FORM_addrx followed by a DW_FORM_data4. So the DIEs stay as they are, and only their
 * abbreviations are rewritten. That makes those longer, so each unit's header is then pointed at
 * the new place of its table.
 */
#include "object/dwarf/offset_addresses.h"

#include <dwarf.h>

#include "base/sink.h"

#define FORM_ADDRX_OFFSET 0x2001
#define FORM_AS_ULEB "\x81\x40"
/* Attribute numbers that DWARF leaves unused: for the offset of DW_AT_low_pc, and for any other. */
#define AT_LOW_PC_OFFSET 0x04
#define AT_OTHER_OFFSET 0x05
#define DWARF64_LENGTH 0xffffffffu

/* Where the form stood. Each is two bytes, and becomes three. */
struct places {
	uint64_t *items;
	size_t count, capacity;
};

/* Copies the abbreviations with the form replaced. Damage is left for libdw to find. */
static bool rewrite_abbreviations(const struct pd_section *section, struct pd_sink *copy,
				  struct places *places)
{
	size_t copied = 0;
	for (struct pd_cursor cur = pd_cursor_at(section, 0); pd_cursor_left(&cur);) {
		if (!pd_cursor_uleb(&cur))
			continue;
		pd_cursor_uleb(&cur); /* the tag */
		pd_cursor_u8(&cur);   /* whether it has children */
		for (uint64_t name = 1, form = 1; name || form;) {
			name = pd_cursor_uleb(&cur);
			const size_t at = pd_cursor_offset(&cur);
			form = pd_cursor_uleb(&cur);
			if (form == DW_FORM_implicit_const)
				pd_cursor_sleb(&cur);
			if (form != FORM_ADDRX_OFFSET ||
			    pd_cursor_offset(&cur) != at + strlen(FORM_AS_ULEB))
				continue;
			const uint8_t forms[] = { DW_FORM_addrx,
						  name == DW_AT_low_pc ? AT_LOW_PC_OFFSET
								       : AT_OTHER_OFFSET,
						  DW_FORM_data4 };
			pd_put_data(copy, section->data + copied, at - copied);
			pd_put_data(copy, forms, sizeof(forms));
			copied = pd_cursor_offset(&cur);
			if (!pd_vec_push(places, at))
				return false;
		}
	}
	pd_put_data(copy, section->data + copied, section->size - copied);
	return !copy->error;
}

/* `bytes` is a writable alias of info->data. */
static void repoint_units(const struct pd_section *info, const struct places *places,
			  uint8_t *bytes)
{
	for (size_t start = 0; start < info->size;) {
		struct pd_cursor cur = pd_cursor_at(info, start);
		uint64_t length = pd_cursor_u32(&cur);
		const size_t width = length == DWARF64_LENGTH ? 8 : 4;
		length = width == 8 ? pd_cursor_u64(&cur) : length;
		if (cur.why || length > pd_cursor_left(&cur))
			return;
		start = pd_cursor_offset(&cur) + length;
		if (pd_cursor_u16(&cur) >= 5)
			pd_cursor_u16(&cur); /* the unit's type, and the size of an address */
		uint8_t *field = bytes + pd_cursor_offset(&cur);
		uint64_t table = width == 8 ? pd_cursor_u64(&cur) : pd_cursor_u32(&cur);
		table += pd_vec_count_below(places, table);
		for (size_t i = 0; !cur.why && i < width; i++, table >>= 8)
			field[info->big_endian ? width - 1 - i : i] = (uint8_t)table;
	}
}

struct pd_error *pd_spell_out_offset_addresses(const struct pd_elf *elf, struct pd_arena *arena,
					       struct pd_section *info,
					       struct pd_section *abbreviations)
{
	if (!pd_bytes_contains((struct pd_bytes){ abbreviations->data, abbreviations->size },
			       FORM_AS_ULEB))
		return NULL;
	PD_SCOPED(pd_sink) copy = { 0 };
	PD_FREE_VEC struct places places = { 0 };
	if (!rewrite_abbreviations(abbreviations, &copy, &places))
		return pd_no_memory();
	if (!places.count)
		return NULL;
	uint8_t *units = pd_arena_alloc(arena, info->size);
	abbreviations->data = pd_arena_copy(arena, pd_sink_bytes(&copy)).data;
	abbreviations->size = copy.size;
	if (!units || !abbreviations->data)
		return pd_no_memory();
	info->data = memcpy(units, info->data, info->size);
	info->big_endian = elf->big_endian;
	repoint_units(info, &places, units);
	return NULL;
}

/* The expression is DW_OP_addrx and then, unless the offset is 0, DW_OP_const4u and DW_OP_plus. */
static bool evaluate(Dwarf_Attribute *attribute, Dwarf_Addr *ret)
{
	Dwarf_Op *operations;
	size_t count;
	Dwarf_Attribute base;
	if (dwarf_getlocation(attribute, &operations, &count) || (count != 1 && count != 3) ||
	    operations[0].atom != DW_OP_addrx ||
	    dwarf_getlocation_attr(attribute, operations, &base) || dwarf_formaddr(&base, ret))
		return false;
	*ret += count == 3 ? operations[1].number : 0;
	return count == 1 ||
	       (operations[1].atom == DW_OP_const4u && operations[2].atom == DW_OP_plus);
}

bool pd_offset_address_range(Dwarf_Die *die, Dwarf_Addr *ret_start, Dwarf_Addr *ret_end)
{
	Dwarf_Attribute low, attribute;
	Dwarf_Word offset = 0, size;
	if (!dwarf_attr(die, DW_AT_low_pc, &low))
		return false;
	const bool is_read =
		low.form == DW_FORM_exprloc
			? evaluate(&low, ret_start)
			: low.form == DW_FORM_addrx && dwarf_hasattr(die, AT_LOW_PC_OFFSET) &&
				  !dwarf_formudata(dwarf_attr(die, AT_LOW_PC_OFFSET, &attribute),
						   &offset) &&
				  !dwarf_formaddr(&low, ret_start);
	if (!is_read || dwarf_formudata(dwarf_attr(die, DW_AT_high_pc, &attribute), &size))
		return false;
	*ret_start += offset;
	*ret_end = *ret_start + size;
	return true;
}
