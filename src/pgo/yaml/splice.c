#include "pgo/yaml/splice.h"

#include <errno.h>

#include "base/sort.h"

/* LLVM's writer starts the values of a block mapping this far after their keys. */
#define VALUE_COLUMN 17
#define INDENT 2

struct pd_yaml_edit {
	uint64_t start;
	size_t end;	     /* of what it replaces; 0 for an addition */
	size_t first, limit; /* in the texts */
	struct pd_yaml_collection within;
};

static size_t offset_of(struct pd_splicer *splicer, size_t index)
{
	const struct pd_bytes text = splicer->text;
	size_t offset = splicer->offset;
	for (size_t at = splicer->index; at < index && offset < text.size; at++) {
		do {
			offset++;
		} while (offset < text.size && (text.data[offset] & 0xc0) == 0x80);
	}
	splicer->index = PD_MAX(splicer->index, index);
	return splicer->offset = offset;
}

static void copy_to(struct pd_splicer *splicer, size_t offset)
{
	pd_put_bytes(splicer->sink,
		     pd_bytes_skip(pd_bytes_head(splicer->text, offset), splicer->written));
	splicer->written = PD_MAX(splicer->written, offset);
}

static bool is_line_end(uint8_t byte)
{
	return byte == '\n' || byte == '\r';
}

void pd_splice_copy_line(struct pd_splicer *splicer, size_t index)
{
	const struct pd_bytes text = splicer->text;
	size_t end = offset_of(splicer, index);
	while (end && is_line_end(text.data[end - 1]))
		end--; /* a block scalar includes its line break */
	while (end < text.size && !is_line_end(text.data[end]))
		end++;
	copy_to(splicer, end);
}

void pd_splice_new_line(struct pd_splicer *splicer, uint32_t column)
{
	if (!splicer->newline) {
		struct pd_bytes line, rest;
		pd_bytes_cut(splicer->text, "\n", &line, &rest);
		splicer->newline = line.size && line.data[line.size - 1] == '\r' ? "\r\n" : "\n";
	}
	pd_put(splicer->sink, splicer->newline);
	pd_put_spaces(splicer->sink, column);
}

void pd_splice_copy(struct pd_splicer *splicer, size_t index)
{
	copy_to(splicer, offset_of(splicer, index));
}

void pd_splice_drop(struct pd_splicer *splicer, size_t index)
{
	splicer->written = offset_of(splicer, index);
}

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

static void add_edit(struct pd_yaml_edits *edits, struct pd_yaml_collection within,
		     struct pd_yaml_pair pair, size_t first)
{
	const struct pd_yaml_edit edit = { pair.end ? pair.start : within.end, pair.end, first,
					   edits->texts.size, within };
	if (!pd_vec_push(&edits->list, edit))
		edits->texts.error = ENOMEM;
}

void pd_yaml_set(struct pd_yaml_edits *edits, struct pd_yaml_collection mapping,
		 struct pd_yaml_pair pair, const char *key, struct pd_bytes value)
{
	const size_t first = edits->texts.size, width = strlen(key) + 1;
	pd_put(&edits->texts, key);
	pd_put_char(&edits->texts, ':');
	if (!pd_bytes_starts(value, "\n"))
		pd_put_spaces(&edits->texts,
			      mapping.is_flow || width >= VALUE_COLUMN ? 1 : VALUE_COLUMN - width);
	pd_put_bytes(&edits->texts, value);
	add_edit(edits, mapping, pair, first);
}

void pd_yaml_append(struct pd_yaml_edits *edits, struct pd_yaml_collection list,
		    struct pd_bytes item)
{
	const size_t first = edits->texts.size;
	pd_put(&edits->texts, list.is_flow ? "" : "- ");
	pd_put_bytes(&edits->texts, item);
	add_edit(edits, list, (struct pd_yaml_pair){ 0 }, first);
}

static void apply(struct pd_splicer *splicer, const struct pd_yaml_edit *edit, struct pd_bytes text)
{
	if (edit->end) {
		pd_splice_copy(splicer, edit->start);
		pd_splice_drop(splicer, edit->end);
	} else if (edit->within.is_flow) {
		pd_splice_copy(splicer, edit->start);
		pd_put(splicer->sink, ", ");
	} else {
		pd_splice_copy_line(splicer, edit->start);
		pd_splice_new_line(splicer, edit->within.column);
	}
	struct pd_bytes line;
	while (pd_bytes_cut(text, "\n", &line, &text)) {
		pd_put_bytes(splicer->sink, line);
		pd_splice_new_line(splicer, edit->within.column + INDENT);
	}
	pd_put_bytes(splicer->sink, line);
}

bool pd_yaml_write(struct pd_yaml_edits *edits, struct pd_bytes text, struct pd_sink *sink)
{
	if (edits->texts.error || !pd_vec_sort_by_key(&edits->list))
		return false;
	struct pd_splicer splicer = { .sink = sink, .text = text };
	pd_vec_each(edit, &edits->list)
		apply(&splicer, edit,
		      pd_bytes_skip(pd_bytes_head(pd_sink_bytes(&edits->texts), edit->limit),
				    edit->first));
	pd_splice_copy(&splicer, SIZE_MAX);
	return true;
}

void pd_yaml_edits_deinit(struct pd_yaml_edits *edits)
{
	pd_vec_free(&edits->list);
	pd_sink_deinit(&edits->texts);
}
