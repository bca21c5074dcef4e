#include "pgo/yaml/edit.h"

#include <errno.h>

#include "base/sort.h"

/* LLVM's writer starts the values of a block mapping this far after their keys. */
#define VALUE_COLUMN 17
#define INDENT 2

struct pd_yaml_edit {
	uint64_t start, end;	     /* the characters that it replaces; equal for an insertion */
	size_t text_start, text_end; /* its new text, in pd_yaml_edits.texts */
	bool is_after_line; /* it goes after the rest of the line, which may be a comment */
};

struct pd_yaml_collection pd_yaml_collection_at(const struct pd_yaml *yaml)
{
	const yaml_event_t *event = &yaml->event;
	const bool is_flow =
		pd_yaml_at(yaml, YAML_MAPPING_START_EVENT)
			? event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
			: pd_yaml_at(yaml, YAML_SEQUENCE_START_EVENT) &&
				  event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
	return (struct pd_yaml_collection){ .column = (uint32_t)event->start_mark.column,
					    .is_flow = is_flow };
}

/* Writes `text` with each of its line breaks as `newline`, followed by `indent` spaces. */
static void put_lines(struct pd_sink *sink, struct pd_bytes text, const char *newline,
		      uint32_t indent)
{
	struct pd_bytes line;
	while (pd_bytes_cut(text, "\n", &line, &text)) {
		pd_put_bytes(sink, line);
		pd_put(sink, newline);
		pd_put_spaces(sink, indent);
	}
	pd_put_bytes(sink, line);
}

/* Adds an edit whose text is all that was put in `texts` since the previous one. */
static void add_edit(struct pd_yaml_edits *edits, size_t start, size_t end, bool is_after_line)
{
	const size_t text_start = edits->list.count ? pd_vec_last(&edits->list)->text_end : 0;
	if (!pd_vec_push(&edits->list, (struct pd_yaml_edit){ start, end, text_start,
							      edits->texts.size, is_after_line }))
		edits->texts.error = ENOMEM;
}

static void put_separator(struct pd_yaml_edits *edits, struct pd_yaml_collection collection)
{
	put_lines(&edits->texts, pd_bytes_of(collection.is_flow ? ", " : "\n"), "\n",
		  collection.column);
}

void pd_yaml_set(struct pd_yaml_edits *edits, struct pd_yaml_collection mapping,
		 struct pd_yaml_pair pair, const char *key, struct pd_bytes value)
{
	const size_t width = strlen(key) + 1;
	if (!pair.end)
		put_separator(edits, mapping);
	pd_put(&edits->texts, key);
	pd_put_char(&edits->texts, ':');
	if (!pd_bytes_starts(value, "\n"))
		pd_put_spaces(&edits->texts,
			      mapping.is_flow || width >= VALUE_COLUMN ? 1 : VALUE_COLUMN - width);
	put_lines(&edits->texts, value, "\n", mapping.column + INDENT);
	if (pair.end)
		add_edit(edits, pair.start, pair.end, false);
	else
		add_edit(edits, mapping.end, mapping.end, !mapping.is_flow);
}

void pd_yaml_append(struct pd_yaml_edits *edits, struct pd_yaml_collection list,
		    struct pd_bytes item)
{
	put_separator(edits, list);
	pd_put(&edits->texts, list.is_flow ? "" : "- ");
	pd_put_bytes(&edits->texts, item);
	add_edit(edits, list.end, list.end, !list.is_flow);
}

void pd_yaml_insert(struct pd_yaml_edits *edits, size_t position, uint32_t column, const char *text)
{
	put_lines(&edits->texts, pd_bytes_of(text), "\n", column);
	add_edit(edits, position, position, false);
}

/* One position in UTF-8 text, in both units. */
struct position {
	size_t characters, bytes;
};

/* Moves forwards to a position in characters, and gives it in bytes. */
static size_t advance(struct position *at, struct pd_bytes text, size_t characters)
{
	for (; at->characters < characters && at->bytes < text.size; at->characters++) {
		do {
			at->bytes++;
		} while (at->bytes < text.size && (text.data[at->bytes] & 0xc0) == 0x80);
	}
	return at->bytes;
}

static bool is_line_break(uint8_t byte)
{
	return byte == '\n' || byte == '\r';
}

/* Where the line ends that has the last byte before `offset`, line breaks aside. */
static size_t end_of_line(struct pd_bytes text, size_t offset)
{
	while (offset && is_line_break(text.data[offset - 1]))
		offset--; /* a block scalar includes its line break */
	while (offset < text.size && !is_line_break(text.data[offset]))
		offset++;
	return offset;
}

bool pd_yaml_write(struct pd_yaml_edits *edits, struct pd_bytes text, struct pd_sink *sink)
{
	if (edits->texts.error || !pd_vec_sort_by_key(&edits->list))
		return false;
	struct pd_bytes line, rest;
	pd_bytes_cut(text, "\n", &line, &rest);
	const char *newline = line.size && line.data[line.size - 1] == '\r' ? "\r\n" : "\n";
	struct position at = { 0 };
	size_t done = 0; /* the bytes of `text` that were copied or replaced */
	pd_vec_each(edit, &edits->list) {
		size_t start = advance(&at, text, edit->start);
		if (edit->is_after_line)
			start = end_of_line(text, start);
		pd_put_bytes(sink, pd_bytes_skip(pd_bytes_head(text, start), done));
		done = edit->end > edit->start ? advance(&at, text, edit->end)
					       : PD_MAX(done, start);
		const struct pd_bytes texts =
			pd_bytes_head(pd_sink_bytes(&edits->texts), edit->text_end);
		put_lines(sink, pd_bytes_skip(texts, edit->text_start), newline, 0);
	}
	pd_put_bytes(sink, pd_bytes_skip(text, done));
	return true;
}

void pd_yaml_edits_deinit(struct pd_yaml_edits *edits)
{
	pd_vec_free(&edits->list);
	pd_sink_deinit(&edits->texts);
}
