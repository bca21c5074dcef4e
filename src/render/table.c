#include "render/table.h"

#include <errno.h>
#include <stdarg.h>

#define MOST_COLUMNS 16
/* A longer cell pushes its own row out and leaves the others alone. */
#define WIDEST_COLUMN 64

struct pd_table_cell {
	size_t start; /* in the table's text */
	enum pd_style style;
};

struct pd_table pd_table_make(const struct pd_out *out, const char *columns)
{
	struct pd_table table = { .out = *out, .columns = columns };
	table.out.color = false;
	return table;
}

void pd_table_deinit(struct pd_table *table)
{
	pd_sink_deinit(&table->text);
	pd_vec_free(&table->cells);
}

const struct pd_out *pd_table_cell(struct pd_table *table, enum pd_style style)
{
	if (!pd_vec_push(&table->cells, (struct pd_table_cell){ table->text.size, style }))
		table->text.error = ENOMEM;
	table->out.sink = &table->text;
	return &table->out;
}

void pd_table_format(struct pd_table *table, enum pd_style style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	pd_put_vformat(pd_table_cell(table, style)->sink, format, arguments);
	va_end(arguments);
}

void pd_table_count(struct pd_table *table, enum pd_style style, pd_u128 count)
{
	pd_put_grouped(pd_table_cell(table, style)->sink, count);
}

static struct pd_bytes cell_text(const struct pd_table *table, size_t cell)
{
	struct pd_bytes text = pd_sink_bytes(&table->text);
	if (cell + 1 < table->cells.count)
		text = pd_bytes_head(text, table->cells.items[cell + 1].start);
	return pd_bytes_skip(text, table->cells.items[cell].start);
}

/* In characters. Text from files was escaped, so it is valid UTF-8, and an ESC starts a style. */
static size_t width_of(struct pd_bytes text)
{
	size_t width = 0;
	bool is_style = false;
	for (size_t i = 0; i < text.size; i++) {
		is_style |= text.data[i] == '\033';
		width += !is_style && (text.data[i] & 0xc0) != 0x80;
		is_style &= text.data[i] != 'm';
	}
	return width;
}

static void put_line(struct pd_sink *sink, struct pd_bytes line, const char *align,
		     const size_t *widths)
{
	/* Spaces wait for the next text, so that no line ends in them. */
	size_t owed = 0;
	for (size_t i = 0; align[i] && line.size; i++) {
		struct pd_bytes cell;
		pd_bytes_cut(line, "\t", &cell, &line);
		const size_t width = width_of(cell);
		const size_t padding = widths[i] - PD_MIN(width, widths[i]);
		owed += align[i] == 'r' ? padding : 0;
		if (width) {
			pd_put_spaces(sink, owed);
			owed = 0;
		}
		pd_put_bytes(sink, cell);
		owed += (align[i] == 'r' ? 0 : padding) + (widths[i] || width ? 2 : 0);
	}
}

void pd_put_table(struct pd_sink *sink, struct pd_bytes lines, const char *align)
{
	size_t widths[MOST_COLUMNS] = { 0 };
	struct pd_bytes line, cell;
	for (struct pd_bytes rest = lines; pd_bytes_cut(rest, "\n", &line, &rest);) {
		const bool has_cells = line.size && memchr(line.data, '\t', line.size);
		for (size_t i = 0; has_cells && align[i]; i++) {
			pd_bytes_cut(line, "\t", &cell, &line);
			const size_t width = width_of(cell);
			widths[i] = PD_MAX(widths[i], width <= WIDEST_COLUMN ? width : 0);
		}
	}
	while (pd_bytes_cut(lines, "\n", &line, &lines)) {
		if (line.size && memchr(line.data, '\t', line.size))
			put_line(sink, line, align, widths);
		else
			pd_put_bytes(sink, line);
		pd_put_char(sink, '\n');
	}
}

static void put_row(const struct pd_table *table, const struct pd_out *out, const size_t *widths,
		    size_t first, size_t indent)
{
	/* Spaces wait for the next text, so that no line ends in them. */
	size_t owed = indent;
	for (size_t i = 0; table->columns[i] && first + i < table->cells.count; i++) {
		const struct pd_bytes text = cell_text(table, first + i);
		const size_t padding = widths[i] - PD_MIN(width_of(text), widths[i]);
		const bool is_right = table->columns[i] == 'r';
		const enum pd_style style = table->cells.items[first + i].style;
		owed += is_right ? padding : 0;
		if (text.size) {
			pd_put_spaces(out->sink, owed);
			owed = 0;
			if (style != PD_PLAIN)
				pd_put_style(out, style);
			pd_put_bytes(out->sink, text);
			if (style != PD_PLAIN)
				pd_put_style(out, PD_PLAIN);
		}
		owed += (is_right ? 0 : padding) + (widths[i] || text.size ? 2 : 0);
	}
	pd_put_char(out->sink, '\n');
}

void pd_table_put(struct pd_table *table, const struct pd_out *out, size_t indent)
{
	if (table->text.error) {
		out->sink->error = table->text.error;
		return;
	}
	const size_t columns = strlen(table->columns);
	size_t widths[MOST_COLUMNS] = { 0 };
	for (size_t cell = 0; cell < table->cells.count; cell++) {
		const size_t width = width_of(cell_text(table, cell));
		if (width <= WIDEST_COLUMN)
			widths[cell % columns] = PD_MAX(widths[cell % columns], width);
	}
	for (size_t first = 0; first < table->cells.count; first += columns)
		put_row(table, out, widths, first, indent);
}

void pd_put_grouped(struct pd_sink *sink, pd_u128 count)
{
	char text[52];
	size_t start = sizeof(text);
	for (uint32_t digits = 0; count || !digits; digits++, count /= 10) {
		if (digits && digits % 3 == 0)
			text[--start] = ',';
		text[--start] = (char)('0' + count % 10);
	}
	pd_put_data(sink, text + start, sizeof(text) - start);
}

void pd_put_percent(struct pd_sink *sink, pd_u128 part, pd_u128 whole)
{
	const double percent = 100 * (double)part / (double)whole;
	if (part && percent < 0.05)
		pd_put(sink, "<0.1%");
	else if (part < whole && percent >= 99.95)
		pd_put(sink, ">99.9%");
	else
		pd_put_format(sink, "%.1f%%", percent);
}
