/*
 * No jump leads to a landing pad, and one often follows a call that does not return. The code alone
 * would then show the two as one block. The exception tables list the pads, three steps away:
 *
 *     .eh_frame_hdr        a sorted table gives the function's frame description (FDE)
 *     .eh_frame            that, and the part that it shares with others (CIE), give its data
 *     .gcc_except_table    the data has a row for each range of calls, with the range's pad
 *
 * libdw reads the first two, but does not give the address of the data.
 */
#include "object/code/landing_pads.h"

#include <dwarf.h>

/* The only form in which linkers write the sorted table: two offsets of 4 bytes for each row. */
#define TABLE_ENCODING (DW_EH_PE_datarel | DW_EH_PE_sdata4)
#define TABLE_ROW_BYTES 8

/* Reads the file's bytes from an address on. It points into itself, so it must not be copied. */
struct reader {
	struct pd_section bytes;
	struct pd_cursor cursor;
	uint64_t address; /* of the first byte */
};

static void open_at(struct reader *ret, const struct pd_elf *elf, uint64_t address)
{
	const struct pd_bytes data = pd_data_at(elf, address);
	ret->bytes = (struct pd_section){ .data = data.data,
					  .size = data.size,
					  .big_endian = elf->big_endian,
					  .is_32 = elf->is_32 };
	ret->cursor = pd_cursor_at(&ret->bytes, 0);
	ret->address = address;
}

static uint64_t next_address(const struct reader *reader)
{
	return reader->address + pd_cursor_offset(&reader->cursor);
}

static uint64_t read_number(struct pd_cursor *cursor, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return pd_cursor_address(cursor);
	case DW_EH_PE_uleb128:
		return pd_cursor_uleb(cursor);
	case DW_EH_PE_udata4:
		return pd_cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)pd_cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return pd_cursor_u64(cursor);
	default:
		return pd_cursor_fail(cursor, "unknown encoding");
	}
}

/* A pointer may count from its own address. A null pointer is 0 in every encoding. */
static uint64_t read_pointer(struct reader *reader, uint8_t encoding)
{
	const uint64_t own = next_address(reader);
	const uint64_t number =
		encoding == DW_EH_PE_omit ? 0 : read_number(&reader->cursor, encoding);
	return number && (encoding & 0x70) == DW_EH_PE_pcrel ? own + number : number;
}

/* The address of the FDE of the function that starts at `start`, or 0. */
static uint64_t find_description(const struct pd_elf *elf, uint64_t start)
{
	const struct pd_elf_section *section = pd_elf_find(elf, ".eh_frame_hdr", NULL);
	if (!section)
		return 0;
	struct reader header;
	open_at(&header, elf, section->address);
	const uint8_t version = pd_cursor_u8(&header.cursor);
	const uint8_t frames_encoding = pd_cursor_u8(&header.cursor);
	const uint8_t count_encoding = pd_cursor_u8(&header.cursor);
	if (version != 1 || pd_cursor_u8(&header.cursor) != TABLE_ENCODING)
		return 0;
	read_pointer(&header, frames_encoding);
	const uint64_t rows = read_pointer(&header, count_encoding);
	size_t low = 0, high = PD_MIN(rows, pd_cursor_left(&header.cursor) / TABLE_ROW_BYTES);
	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		struct pd_cursor row = pd_cursor_at(
			&header.bytes, pd_cursor_offset(&header.cursor) + middle * TABLE_ROW_BYTES);
		const uint64_t function = header.address + read_number(&row, TABLE_ENCODING);
		if (function == start)
			return header.address + read_number(&row, TABLE_ENCODING);
		if (function < start)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

/* How an FDE stores the address of its code, and that of its data. */
struct encodings {
	uint8_t code, data;
};

/* A CIE has a string such as "zPLR", and then a field for each letter after the z. */
static struct encodings read_common_part(const struct pd_elf *elf, uint64_t address)
{
	struct encodings encodings = { DW_EH_PE_absptr, DW_EH_PE_omit };
	struct reader common;
	open_at(&common, elf, address);
	pd_cursor_u64(&common.cursor); /* its length and its ID */
	pd_cursor_u8(&common.cursor);  /* its version */
	const struct pd_bytes letters =
		pd_bytes_head(pd_cursor_string(&common.cursor), strlen("zPLR"));
	if (!pd_bytes_starts(letters, "z"))
		return encodings;
	pd_cursor_uleb(&common.cursor); /* the alignment of code */
	pd_cursor_sleb(&common.cursor); /* that of data */
	pd_cursor_uleb(&common.cursor); /* the register of the return address */
	pd_cursor_uleb(&common.cursor); /* the size of the fields */
	for (size_t i = 1; i < letters.size; i++) {
		if (letters.data[i] == 'P')
			read_pointer(&common, pd_cursor_u8(&common.cursor));
		else if (letters.data[i] == 'L')
			encodings.data = pd_cursor_u8(&common.cursor);
		else if (letters.data[i] == 'R')
			encodings.code = pd_cursor_u8(&common.cursor);
	}
	return encodings;
}

/* The address of the function's data in .gcc_except_table, or 0. */
static uint64_t find_data(const struct pd_elf *elf, uint64_t start)
{
	const uint64_t address = find_description(elf, start);
	if (!address)
		return 0;
	struct reader description;
	open_at(&description, elf, address);
	pd_cursor_u32(&description.cursor); /* its length */
	const uint64_t here = next_address(&description);
	const struct encodings encodings =
		read_common_part(elf, here - pd_cursor_u32(&description.cursor));
	read_pointer(&description, encodings.code); /* the start of the code */
	read_pointer(&description, encodings.code); /* its size */
	pd_cursor_uleb(&description.cursor);	    /* the size of the fields */
	return read_pointer(&description, encodings.data);
}

bool pd_mark_landing_pads(struct pd_function_code *function, const struct pd_elf *elf)
{
	if (!function->instructions.count || elf->is_object)
		return false;
	const uint64_t start = function->instructions.items[0].address;
	const uint64_t address = find_data(elf, start);
	if (!address)
		return false;
	struct reader data;
	open_at(&data, elf, address);
	const uint8_t base_encoding = pd_cursor_u8(&data.cursor);
	const uint64_t base =
		base_encoding == DW_EH_PE_omit ? start : read_pointer(&data, base_encoding);
	if (pd_cursor_u8(&data.cursor) != DW_EH_PE_omit)
		pd_cursor_uleb(&data.cursor); /* the distance to the table of types */
	const uint8_t encoding = pd_cursor_u8(&data.cursor);
	const uint64_t size = pd_cursor_uleb(&data.cursor);
	const uint64_t first = next_address(&data);
	bool has_pads = false;
	/* Each row has at least one call, which bounds the work on a damaged table. */
	for (size_t row = 0; row < function->instructions.count && !data.cursor.why &&
			     next_address(&data) - first < size;
	     row++) {
		read_number(&data.cursor, encoding); /* the start of the calls */
		read_number(&data.cursor, encoding); /* their size */
		const uint64_t offset = read_number(&data.cursor, encoding);
		pd_cursor_uleb(&data.cursor); /* what the pad catches */
		struct pd_instruction *pad =
			offset ? pd_function_instruction(function, base + offset) : NULL;
		if (pad)
			pad->is_target = has_pads = true;
	}
	return has_pads;
}
