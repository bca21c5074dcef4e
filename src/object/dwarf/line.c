/*
 * A line table maps addresses to source positions. It is stored as a header, which lists
 * directories and files, and a program for a small state machine whose registers are one row.
 * Opcodes change the registers, and some also append them to the table (DWARF 5, section 6.2):
 *
 *   set_address 0x1000, advance_line 9, copy     row 0x1000, line 10
 *   a special opcode for +4 bytes, +1 line       row 0x1004, line 11
 *   advance_pc 3, end_sequence                   row 0x1007, the end
 *
 * This file runs the whole program once and keeps the rows. A look-up is then two binary searches:
 * for the sequence, and for the row in it. Errors stay in the cursor, which reads zeros from then
 * on, so they are checked only at the end.
 */
#include "object/dwarf/line.h"

#include <dwarf.h>
#include <limits.h>

#define CUT_SHORT "the line table is cut short"

struct reader {
	const struct pd_line_input *input;
	struct pd_line_table *table;
	struct pd_cursor cur;
	bool out_of_memory;

	/* from the header */
	bool has_long_offsets;
	uint16_t version;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	struct pd_bytes operand_counts; /* of the standard opcodes, from 1 */

	struct pd_line_row row; /* the state machine's registers */
	size_t sequence_start;
	bool went_backwards;
};

static void check_allocation(struct reader *reader, bool allocated)
{
	if (!allocated) {
		reader->out_of_memory = true;
		pd_cursor_fail(&reader->cur, "out of memory");
	}
}

static uint64_t read_offset(struct reader *reader)
{
	return reader->has_long_offsets ? pd_cursor_u64(&reader->cur) : pd_cursor_u32(&reader->cur);
}

static const char *read_inline_string(struct pd_cursor *cur)
{
	const struct pd_bytes text = pd_cursor_string(cur);
	return cur->why ? "" : (const char *)text.data;
}

static const char *read_string_in(struct reader *reader, struct pd_bytes strings)
{
	const uint8_t *start = reader->cur.pos;
	const uint64_t offset = read_offset(reader);
	if (offset < strings.size)
		return (const char *)strings.data + offset;
	pd_cursor_fail_at(&reader->cur, start, "a file name lies outside its string section");
	return NULL;
}

struct field {
	const char *text;
	uint64_t number;
};

/*
 * Reads one column of a directory or file entry. Every form that is accepted takes at least one
 * byte, so a table cannot ask for more work than its size.
 */
static struct field read_field(struct reader *reader, uint64_t form)
{
	struct pd_cursor *cur = &reader->cur;
	switch (form) {
	case DW_FORM_string:
		return (struct field){ .text = read_inline_string(cur) };
	case DW_FORM_strp:
		return (struct field){ .text = read_string_in(reader, reader->input->strings) };
	case DW_FORM_line_strp:
		return (struct field){ .text = read_string_in(reader,
							      reader->input->line_strings) };
	case DW_FORM_udata:
		return (struct field){ .number = pd_cursor_uleb(cur) };
	case DW_FORM_data1:
		return (struct field){ .number = pd_cursor_u8(cur) };
	case DW_FORM_data2:
		return (struct field){ .number = pd_cursor_u16(cur) };
	case DW_FORM_data4:
		return (struct field){ .number = pd_cursor_u32(cur) };
	case DW_FORM_data8:
		return (struct field){ .number = pd_cursor_u64(cur) };
	case DW_FORM_data16:
		pd_cursor_bytes(cur, 16, CUT_SHORT);
		break;
	case DW_FORM_block:
		pd_cursor_bytes(cur, pd_cursor_uleb(cur), CUT_SHORT);
		break;
	default:
		pd_cursor_fail(cur, "the file table uses an unknown form");
	}
	return (struct field){ 0 };
}

/* Reads a list of directories or files, which starts with the meaning and form of each column. */
static void read_dwarf5_entries(struct reader *reader, struct pd_line_files *list)
{
	struct pd_cursor *cur = &reader->cur;
	struct {
		uint64_t content, form;
	} columns[UINT8_MAX];
	const uint8_t column_count = pd_cursor_u8(cur);
	for (size_t i = 0; i < column_count; i++) {
		columns[i].content = pd_cursor_uleb(cur);
		columns[i].form = pd_cursor_uleb(cur);
	}
	const uint64_t count = pd_cursor_uleb(cur);
	if (count && !column_count)
		pd_cursor_fail(cur, "the file table has entries but no columns");
	for (uint64_t i = 0; i < count && !cur->why; i++) {
		struct pd_line_file entry = { 0 };
		for (size_t column = 0; column < column_count; column++) {
			const struct field field = read_field(reader, columns[column].form);
			if (columns[column].content == DW_LNCT_path)
				entry.name = field.text;
			else if (columns[column].content == DW_LNCT_directory_index)
				entry.directory = field.number;
		}
		check_allocation(reader, pd_vec_push(list, entry));
	}
}

static void read_dwarf4_file(struct reader *reader, const char *name)
{
	const struct pd_line_file file = { .name = name,
					   .directory = pd_cursor_uleb(&reader->cur) };
	pd_cursor_uleb(&reader->cur); /* time */
	pd_cursor_uleb(&reader->cur); /* size */
	check_allocation(reader, pd_vec_push(&reader->table->files, file));
}

/* Before DWARF 5 both lists count from 1, and directory 0 is the unit's. */
static void read_dwarf4_entries(struct reader *reader)
{
	struct pd_line_table *table = reader->table;
	check_allocation(reader,
			 pd_vec_push(&table->directories,
				     (struct pd_line_file){ .name = table->unit_directory }));
	check_allocation(reader, pd_vec_push(&table->files, (struct pd_line_file){ 0 }));
	for (const char *name; *(name = read_inline_string(&reader->cur));)
		check_allocation(reader, pd_vec_push(&table->directories,
						     (struct pd_line_file){ .name = name }));
	for (const char *name; *(name = read_inline_string(&reader->cur));)
		read_dwarf4_file(reader, name);
}

static void read_parameters(struct reader *reader)
{
	struct pd_cursor *cur = &reader->cur;
	const uint8_t *start = cur->pos;
	reader->instruction_size = pd_cursor_u8(cur);
	if (reader->version >= 4 && pd_cursor_u8(cur) > 1)
		pd_cursor_fail_at(cur, start, "line tables for VLIW machines are not read");
	pd_cursor_u8(cur); /* default_is_stmt */
	reader->line_base = (int8_t)pd_cursor_u8(cur);
	reader->line_range = pd_cursor_u8(cur);
	reader->opcode_base = pd_cursor_u8(cur);
	if (!reader->line_range || !reader->opcode_base)
		pd_cursor_fail_at(cur, start, "the line range or the opcode base is 0");
	reader->operand_counts = pd_cursor_bytes(cur, reader->opcode_base - 1u, CUT_SHORT);
}

/* Reads the header, and leaves the cursor over exactly the table's program. */
static void read_header(struct reader *reader)
{
	struct pd_cursor *cur = &reader->cur;
	const uint8_t *start = cur->pos;
	uint64_t length = pd_cursor_u32(cur);
	reader->has_long_offsets = length == UINT32_MAX;
	if (reader->has_long_offsets)
		length = pd_cursor_u64(cur);
	if (length > pd_cursor_left(cur))
		pd_cursor_fail_at(cur, start, "the line table is longer than its section");
	else
		cur->end = cur->pos + length;

	reader->version = pd_cursor_u16(cur);
	if (reader->version < 2 || reader->version > 5)
		pd_cursor_fail_at(cur, start, "the line table's version is not 2, 3, 4 or 5");
	if (reader->version >= 5)
		pd_cursor_u16(cur); /* the sizes of an address and of a segment selector */
	const uint64_t header_length = read_offset(reader);
	if (header_length > pd_cursor_left(cur))
		pd_cursor_fail_at(cur, start, "the header is longer than its line table");
	if (cur->why)
		return;

	const uint8_t *table_end = cur->end;
	cur->end = cur->pos + header_length;
	read_parameters(reader);
	if (reader->version >= 5) {
		read_dwarf5_entries(reader, &reader->table->directories);
		read_dwarf5_entries(reader, &reader->table->files);
	} else {
		read_dwarf4_entries(reader);
	}
	cur->pos = cur->why ? table_end : cur->end;
	cur->end = table_end;
}

static void start_sequence(struct reader *reader)
{
	reader->row = (struct pd_line_row){ .file = 1, .line = 1 };
	reader->sequence_start = reader->table->rows.count;
	reader->went_backwards = false;
}

static void add_row(struct reader *reader)
{
	struct pd_line_table *table = reader->table;
	if (table->rows.count > reader->sequence_start &&
	    reader->row.address < pd_vec_last(&table->rows)->address)
		reader->went_backwards = true;
	check_allocation(reader,
			 table->rows.count < PD_NONE && pd_vec_push(&table->rows, reader->row));
	reader->row.discriminator = 0;
}

/* Keeps the finished sequence, or drops its rows if it is empty or its code was discarded. */
static void end_sequence(struct reader *reader, const uint8_t *opcode_pos)
{
	struct pd_line_table *table = reader->table;
	const struct pd_line_input *input = reader->input;
	add_row(reader);
	if (reader->cur.why)
		return;
	const struct pd_interval covered = { table->rows.items[reader->sequence_start].address,
					     reader->row.address,
					     (uint32_t)table->sequences.count };
	const struct pd_line_sequence sequence = { (uint32_t)reader->sequence_start,
						   (uint32_t)table->rows.count - 1 };
	if (covered.start == covered.end ||
	    (input->is_live && !input->is_live(input->elf, covered.start)))
		table->rows.count = reader->sequence_start;
	else if (reader->went_backwards)
		pd_cursor_fail_at(&reader->cur, opcode_pos, "a sequence's addresses go backwards");
	else
		check_allocation(reader, pd_vec_push(&table->sequences, sequence) &&
						 pd_vec_push(&table->by_address, covered));
	start_sequence(reader);
}

static void run_extended(struct reader *reader)
{
	struct pd_cursor *cur = &reader->cur;
	const uint8_t *start = cur->pos - 1;
	const uint64_t length = pd_cursor_uleb(cur);
	if (length > pd_cursor_left(cur))
		pd_cursor_fail_at(cur, start, CUT_SHORT);
	if (!length || cur->why)
		return;
	const uint8_t *end = cur->pos + length;
	switch (pd_cursor_u8(cur)) {
	case DW_LNE_end_sequence:
		end_sequence(reader, start);
		break;
	case DW_LNE_set_address:
		if (length != 1 + 4 && length != 1 + 8)
			pd_cursor_fail_at(cur, start, "an address is neither 4 nor 8 bytes long");
		reader->row.address = length == 1 + 4 ? pd_cursor_u32(cur) : pd_cursor_u64(cur);
		break;
	case DW_LNE_define_file:
		read_dwarf4_file(reader, read_inline_string(cur));
		break;
	case DW_LNE_set_discriminator:
		reader->row.discriminator = (uint32_t)pd_cursor_uleb(cur);
		break;
	default:
		break;
	}
	if (cur->pos > end)
		pd_cursor_fail_at(cur, start, "an extended opcode is longer than it says");
	else if (!cur->why)
		cur->pos = end;
}

/* How many bytes a special opcode adds to the address. */
static uint64_t special_advance(const struct reader *reader, uint32_t opcode)
{
	return (opcode - reader->opcode_base) / reader->line_range * reader->instruction_size;
}

static void run_standard(struct reader *reader, uint8_t opcode)
{
	struct pd_cursor *cur = &reader->cur;
	struct pd_line_row *row = &reader->row;
	switch (opcode) {
	case DW_LNS_copy:
		add_row(reader);
		break;
	case DW_LNS_advance_pc:
		row->address += pd_cursor_uleb(cur) * reader->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)pd_cursor_sleb(cur);
		break;
	case DW_LNS_set_file:
		row->file = pd_cursor_uleb32(cur);
		break;
	case DW_LNS_set_column:
		row->column = pd_cursor_uleb32(cur);
		break;
	case DW_LNS_const_add_pc:
		row->address += special_advance(reader, UINT8_MAX);
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += pd_cursor_u16(cur);
		break;
	default: /* flags that nothing here needs, and opcodes of the future */
		for (uint8_t left = reader->operand_counts.data[opcode - 1]; left; left--)
			pd_cursor_uleb(cur);
	}
}

static void run_program(struct reader *reader)
{
	struct pd_cursor *cur = &reader->cur;
	start_sequence(reader);
	while (pd_cursor_left(cur)) {
		const uint8_t opcode = pd_cursor_u8(cur);
		if (opcode >= reader->opcode_base) {
			reader->row.address += special_advance(reader, opcode);
			reader->row.line +=
				(uint32_t)(reader->line_base +
					   (opcode - reader->opcode_base) % reader->line_range);
			add_row(reader);
		} else if (opcode) {
			run_standard(reader, opcode);
		} else {
			run_extended(reader);
		}
	}
	if (reader->table->rows.count > reader->sequence_start)
		pd_cursor_fail(cur, "the line table ends inside a sequence");
}

struct pd_error *pd_line_table_read(const struct pd_line_input *input, uint64_t offset,
				    const char *unit_directory, struct pd_line_table *ret)
{
	*ret = (struct pd_line_table){ .unit_directory = unit_directory,
				       .reporter = input->reporter };
	struct reader reader = { .input = input,
				 .table = ret,
				 .cur = pd_cursor_at(&input->lines, offset) };
	read_header(&reader);
	run_program(&reader);
	/*
	 * Where folded functions share an address, the first sequence is that of the one that was
	 * kept.
	 */
	if (!reader.cur.why)
		check_allocation(&reader, pd_intervals_flatten(&ret->by_address, PD_LOWEST_WINS));
	if (reader.cur.why)
		pd_line_table_deinit(ret);
	return reader.out_of_memory ? pd_no_memory() : pd_cursor_error(&reader.cur);
}

void pd_line_table_deinit(struct pd_line_table *table)
{
	pd_vec_free(&table->rows);
	pd_vec_free(&table->sequences);
	pd_vec_free(&table->by_address);
	pd_vec_free(&table->directories);
	pd_vec_free(&table->files);
	pd_arena_deinit(&table->paths);
	*table = (struct pd_line_table){ 0 };
}

const struct pd_line_row *pd_line_table_find(const struct pd_line_table *table, uint64_t address)
{
	const uint32_t index = pd_intervals_find(&table->by_address, address);
	if (index == PD_NONE)
		return NULL;
	const struct pd_line_sequence sequence = table->sequences.items[index];
	const struct pd_line_row *rows = table->rows.items + sequence.first;
	return rows + pd_count_up_to(rows, sequence.last - sequence.first, sizeof(*rows), address) -
	       1;
}

/*
 * Joins the unit's directory, the file's directory and its name, starting again at any part that is
 * absolute. Each part is cut at PATH_MAX.
 */
static struct pd_bytes join(struct pd_arena *arena, const char *const parts[3])
{
	uint8_t path[3 * (PATH_MAX + 1)];
	size_t size = 0;
	for (size_t i = 0; i < 3; i++) {
		if (!parts[i] || !*parts[i])
			continue;
		if (*parts[i] == '/')
			size = 0;
		if (size && path[size - 1] != '/')
			path[size++] = '/';
		const size_t length = strnlen(parts[i], PATH_MAX);
		memcpy(path + size, parts[i], length);
		size += length;
	}
	const struct pd_bytes copy = pd_arena_copy(arena, (struct pd_bytes){ path, size });
	return copy.data ? copy : (struct pd_bytes){ 0 };
}

struct pd_bytes pd_line_table_path(struct pd_line_table *table, uint64_t file)
{
	if (file >= table->files.count || !table->files.items[file].name)
		return (struct pd_bytes){ 0 };
	struct pd_line_file *entry = &table->files.items[file];
	if (!entry->path.data) {
		const bool has_directory = entry->directory < table->directories.count;
		const char *const parts[] = {
			entry->directory || !has_directory ? table->unit_directory : NULL,
			has_directory ? table->directories.items[entry->directory].name : NULL,
			entry->name,
		};
		entry->path = join(&table->paths, parts);
		if (!entry->path.data)
			pd_report_no_memory(table->reporter);
	}
	return entry->path;
}
