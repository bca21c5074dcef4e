#include "report/table.h"

#define MAX_COLUMNS 16
/* A longer cell pushes its own row out and leaves the others alone. */
#define WIDEST_COLUMN 64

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
	size_t widths[MAX_COLUMNS] = { 0 };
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
