#include "report/output/table.h"

#include <assert.h>

#include "report/output/figures.h"
#include "report/output/markdown.h"

#define MAX_COLUMNS 16
#define BAR_WIDTH 10
/* A cell wider than this does not widen its column: it only shifts the rest of its own line. */
#define WIDEST_COLUMN 64
/* A long table is printed in parts, each under the headings, so that it is never held whole. */
#define ROWS_PER_PART 4096

/*
 * Counts the characters that are shown. Text from files was escaped, so the cell is valid UTF-8,
 * and an ESC can only start one of our colour codes, which end in 'm'.
 */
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
	/* Padding is held back until text follows it, so that no line ends in spaces. */
	size_t spaces = 0;
	for (size_t i = 0; align[i] && line.size; i++) {
		struct pd_bytes cell;
		pd_bytes_cut(line, "\t", &cell, &line);
		const size_t width = width_of(cell);
		const size_t padding = widths[i] - PD_MIN(width, widths[i]);
		spaces += align[i] == 'r' ? padding : 0;
		if (width) {
			pd_put_spaces(sink, spaces);
			spaces = 0;
		}
		pd_put_bytes(sink, cell);
		spaces += (align[i] == 'r' ? 0 : padding) + (widths[i] || width ? 2 : 0);
	}
}

static void put_columns(struct pd_sink *sink, struct pd_bytes lines, const char *align)
{
	assert(strlen(align) <= MAX_COLUMNS);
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

static void put_pending(struct pd_table *table)
{
	if (table->pending.error)
		table->out->sink->error = table->pending.error;
	else if (table->pending.size && table->out->format == PD_MARKDOWN)
		pd_markdown_put_table(table->out->sink, pd_sink_bytes(&table->pending),
				      table->align);
	else if (table->pending.size)
		put_columns(table->out->sink, pd_sink_bytes(&table->pending), table->align);
	table->pending.size = 0;
}

static void put_title(const struct pd_table *table)
{
	struct pd_sink *sink = table->out->sink;
	if (table->out->format != PD_MARKDOWN)
		pd_put(sink, table->title ? table->title : "");
	else if (table->is_folded)
		pd_put_format(sink, "\n<details><summary>%s</summary>\n", table->caption);
	else if (table->caption)
		pd_put_format(sink, "\n**%s**\n", table->caption);
}

/* A table in Markdown must have a line of headings, if only of empty ones. */
static void put_headings(struct pd_table *table)
{
	if (table->out->format == PD_MARKDOWN)
		pd_say(&table->cells, "%s\n", table->headings ? table->headings : "");
	else if (table->headings)
		pd_say(&table->cells, PD_BOLD "%s" PD_PLAIN "\n", table->headings);
}

const struct pd_out *pd_table_row(struct pd_table *table)
{
	const size_t number = table->rows++;
	if (table->max_rows && number >= table->max_rows)
		return NULL;
	if (!number)
		put_title(table);
	if (number % ROWS_PER_PART == 0) {
		put_pending(table);
		table->cells = *table->out;
		table->cells.sink = &table->pending;
		put_headings(table);
	}
	return &table->cells;
}

void pd_put_share(const struct pd_out *cells, pd_u128 part, pd_u128 whole, pd_u128 largest)
{
	pd_say(cells, "%s", pd_percent(part, whole).text);
	if (cells->format != PD_MARKDOWN || !whole)
		return;
	const double length =
		part < largest ? BAR_WIDTH * (double)part / (double)largest : BAR_WIDTH;
	/* A no-break space keeps the bar beside its number, and anything above 0 shows. */
	pd_put(cells->sink, "\u00a0`");
	for (uint32_t i = 0; i < BAR_WIDTH; i++)
		pd_put(cells->sink, part && (!i || i + 0.5 <= length) ? "\u2588" : "\u2591");
	pd_put_char(cells->sink, '`');
}

void pd_put_left_out(const struct pd_out *out, size_t rows)
{
	pd_say(out, "%s %s more, which --limit=all lists\n",
	       out->format == PD_MARKDOWN ? "\n\u2026and" : "  and", pd_grouped(rows).text);
}

void pd_table_end(struct pd_table *table)
{
	put_pending(table);
	pd_sink_deinit(&table->pending);
	if (table->max_rows && table->rows > table->max_rows)
		pd_put_left_out(table->out, table->rows - table->max_rows);
	if (table->out->format == PD_MARKDOWN && table->is_folded && table->rows)
		pd_put(table->out->sink, "\n</details>\n");
}
