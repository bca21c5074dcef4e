#include "report/output/markdown.h"

#include <ctype.h>

#include "base/escape.h"

#define BOLD_CODE "\033[1m"

/* Whether the bold text that starts here ends before its cell does. */
static bool is_short_bold(const char *style)
{
	const char *text = style + strlen(BOLD_CODE);
	const size_t size = strcspn(text, "\033\t\n");
	return size && text[size] == '\033';
}

void pd_markdown_put_prose(struct pd_sink *sink, const char *text)
{
	bool is_bold = false;
	for (const char *at = text; *at; at++) {
		if (*at == '\033') {
			const bool opens =
				pd_bytes_starts(pd_bytes_of(at), BOLD_CODE) && is_short_bold(at);
			pd_put(sink, is_bold || opens ? "**" : "");
			is_bold = opens;
			at = strchr(at, 'm');
		} else if (*at == '\n' && at > text && at[-1] != '\n' && isalpha((uint8_t)at[1])) {
			pd_put_char(sink, ' ');
		} else {
			pd_put(sink, strchr("\\`*_<>[]~&#", *at) ? "\\" : "");
			pd_put_char(sink, *at);
		}
	}
}

void pd_markdown_put_code(struct pd_sink *sink, struct pd_bytes text)
{
	if (!text.size)
		return;
	pd_put_char(sink, '`');
	pd_put_escaped(sink, text, PD_ESCAPE_CODE_SPAN);
	pd_put_char(sink, '`');
}

/* A bar would end the cell even within a code span. Spaces that indent the cell would be lost. */
static void put_cell(struct pd_sink *sink, struct pd_bytes cell, bool keeps_indent)
{
	pd_put(sink, keeps_indent && pd_bytes_starts(cell, " ") ? " &emsp;" : " ");
	cell = pd_bytes_trim(cell);
	for (struct pd_bytes part; cell.size;) {
		const bool has_bar = pd_bytes_cut(cell, "|", &part, &cell);
		pd_put_bytes(sink, part);
		pd_put(sink, has_bar ? "\\|" : "");
	}
	pd_put(sink, " |");
}

static void put_line(struct pd_sink *sink, struct pd_bytes line, const char *align)
{
	const bool is_remark = !pd_bytes_contains(line, "\t");
	pd_put_char(sink, '|');
	for (size_t i = 0; align[i]; i++) {
		struct pd_bytes cell = { 0 };
		if (!is_remark || !align[i + 1])
			pd_bytes_cut(line, "\t", &cell, &line);
		put_cell(sink, cell, i && !is_remark);
	}
	pd_put_char(sink, '\n');
}

void pd_markdown_put_table(struct pd_sink *sink, struct pd_bytes lines, const char *align)
{
	struct pd_bytes line;
	pd_bytes_cut(lines, "\n", &line, &lines);
	pd_put_char(sink, '\n');
	put_line(sink, line, align);
	for (size_t i = 0; align[i]; i++)
		pd_put(sink, align[i] == 'r' ? "|--:" : "|:--");
	pd_put(sink, "|\n");
	while (pd_bytes_cut(lines, "\n", &line, &lines))
		put_line(sink, line, align);
}
