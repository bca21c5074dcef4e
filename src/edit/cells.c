#include "edit/cells.h"

void pd_cells_deinit(struct pd_cells *cells)
{
	pd_sink_deinit(&cells->text);
}

/* The size of the quoted text with which `text` starts, with both quotes; 0 if there is none. */
static size_t quoted_size(struct pd_bytes text)
{
	if (!pd_bytes_starts(text, "\""))
		return 0;
	for (size_t i = 1; i < text.size; i++) {
		if (text.data[i] == '"' && (++i == text.size || text.data[i] != '"'))
			return i;
	}
	return 0;
}

static char separator_of(struct pd_bytes line)
{
	if (pd_bytes_contains(line, "\t"))
		return '\t';
	for (size_t i = quoted_size(line); i < line.size; i++) {
		if (line.data[i] == ',' || line.data[i] == ';')
			return (char)line.data[i];
	}
	return '\t';
}

/* Moves the first cell of `rest` to `text`, and returns whether it was in quotes. */
static bool take_cell(struct pd_bytes *rest, char separator, struct pd_sink *text)
{
	size_t blanks = 0;
	while (blanks < rest->size && rest->data[blanks] == ' ')
		blanks++;
	const char separators[] = { separator, '\0' };
	const struct pd_bytes start = pd_bytes_skip(*rest, blanks);
	const size_t size = quoted_size(start);
	struct pd_bytes cell, after;
	pd_bytes_cut(pd_bytes_skip(start, size), separators, &cell, &after);
	if (!size || pd_bytes_trim(cell).size) {
		pd_bytes_cut(*rest, separators, &cell, rest);
		pd_put_bytes(text, cell);
		return false;
	}
	for (size_t i = 1; i + 1 < size; i += start.data[i] == '"' ? 2 : 1)
		pd_put_char(text, (char)start.data[i]);
	*rest = after;
	return true;
}

bool pd_cells_split(struct pd_bytes line, struct pd_cells *ret)
{
	ret->separator = separator_of(line);
	/* The cells are cut out last, since the text moves as it grows. */
	size_t starts[PD_KEPT_CELLS + 1] = { 0 };
	for (size_t i = 0; line.size || i < PD_KEPT_CELLS; i++) {
		const size_t start = ret->text.size;
		const bool is_quoted = take_cell(&line, ret->separator, &ret->text);
		if (ret->text.error)
			return false;
		if (pd_bytes_trim(pd_bytes_skip(pd_sink_bytes(&ret->text), start)).size)
			ret->count = i + 1;
		if (i < PD_KEPT_CELLS) {
			ret->is_quoted[i] = is_quoted;
			starts[i + 1] = ret->text.size;
		}
	}
	for (size_t i = 0; i < PD_KEPT_CELLS; i++)
		ret->items[i] = pd_bytes_skip(
			pd_bytes_head(pd_sink_bytes(&ret->text), starts[i + 1]), starts[i]);
	return true;
}
