#include "pgo/yaml/walk.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/bounds.h"

void pd_yaml_fail_memory(struct pd_yaml *yaml)
{
	if (!yaml->error)
		yaml->error = pd_no_memory();
}

void pd_yaml_fail(struct pd_yaml *yaml, yaml_mark_t at, const char *format, ...)
{
	if (yaml->error)
		return;
	va_list arguments;
	va_start(arguments, format);
	PD_FREE char *text = pd_format_text(format, arguments);
	va_end(arguments);
	yaml->error = text ? pd_error_create(PD_ERROR_MALFORMED, "%s:%zu:%zu: %s", yaml->path,
					     at.line + 1, at.column + 1, text)
			   : pd_no_memory();
}

/* For a bad byte, libyaml gives only its offset. */
static yaml_mark_t mark_of_offset(struct pd_bytes text, size_t offset)
{
	yaml_mark_t mark = { 0 };
	for (size_t i = 0; i < PD_MIN(offset, text.size); i++) {
		mark.line += text.data[i] == '\n';
		mark.column = text.data[i] == '\n' ? 0 : mark.column + 1;
	}
	return mark;
}

static void fail_parse(struct pd_yaml *yaml)
{
	const yaml_parser_t *parser = &yaml->parser;
	if (parser->error == YAML_MEMORY_ERROR)
		pd_yaml_fail_memory(yaml);
	else if (parser->error == YAML_READER_ERROR)
		pd_yaml_fail(yaml, mark_of_offset(yaml->text, parser->problem_offset),
			     "%s; the file must be %s in UTF-8", parser->problem, yaml->language);
	else
		pd_yaml_fail(
			yaml, parser->problem_mark,
			"not valid %s: %s%s%s; look for a tab, a wrong indentation or a cut-off file",
			yaml->language, parser->problem, parser->context ? " " : "",
			parser->context ? parser->context : "");
}

static bool is_opening(const yaml_event_t *event)
{
	return event->type == YAML_SEQUENCE_START_EVENT || event->type == YAML_MAPPING_START_EVENT;
}

static bool is_closing(const yaml_event_t *event)
{
	return event->type == YAML_SEQUENCE_END_EVENT || event->type == YAML_MAPPING_END_EVENT;
}

static bool has_anchor_or_tag(const yaml_event_t *event)
{
	switch (event->type) {
	case YAML_SEQUENCE_START_EVENT:
		return event->data.sequence_start.anchor || event->data.sequence_start.tag;
	case YAML_MAPPING_START_EVENT:
		return event->data.mapping_start.anchor || event->data.mapping_start.tag;
	case YAML_SCALAR_EVENT:
		return event->data.scalar.anchor;
	default:
		return event->type == YAML_ALIAS_EVENT;
	}
}

/*
 * Text that was copied from a web page or a word processor may have characters that look like a
 * space or like nothing. YAML would make them part of a key or a name.
 */
static bool has_invisible_character(const struct pd_yaml *yaml)
{
	static const char *const characters[] = {
		"\u00a0", "\u2002", "\u2003", "\u2007", "\u2009",
		"\u200b", "\u202f", "\u2060", "\u3000", "\ufeff"
	};
	const struct pd_bytes text = pd_yaml_text(yaml);
	if (!text.size || yaml->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
		return false;
	for (size_t at = 0; at < text.size; at++) {
		for (size_t i = 0; text.data[at] >= 0xc0 && i < PD_COUNT(characters); i++) {
			if (pd_bytes_starts(pd_bytes_skip(text, at), characters[i]))
				return true;
		}
	}
	return false;
}

void pd_yaml_advance(struct pd_yaml *yaml)
{
	yaml_event_t *event = &yaml->event;
	if (yaml->error)
		return;
	/* A block collection has no closing text: its end is placed at whatever follows it. */
	if (event->type == YAML_SCALAR_EVENT ||
	    (is_closing(event) && event->start_mark.index != event->end_mark.index))
		yaml->end = event->end_mark.index;
	yaml->depth += is_opening(event);
	yaml->depth -= is_closing(event);
	yaml_event_delete(event);

	if (!yaml_parser_parse(&yaml->parser, event))
		fail_parse(yaml);
	else if (is_opening(event) && yaml->depth == PD_MAX_YAML_DEPTH)
		pd_yaml_fail(
			yaml, event->start_mark,
			"nesting is deeper than the limit of %d, which no profile or report has",
			PD_MAX_YAML_DEPTH);
	else if (has_invisible_character(yaml))
		pd_yaml_fail(
			yaml, event->start_mark,
			"there is a no-break space or another invisible character here; put a plain space in its place");
	else if (yaml->depth && has_anchor_or_tag(event))
		pd_yaml_fail(yaml, event->start_mark,
			     "anchors, aliases and tags are not supported; write the values out");
}

void pd_yaml_init(struct pd_yaml *yaml, const char *path, struct pd_bytes text)
{
	*yaml = (struct pd_yaml){ .language = "YAML", .path = path, .text = text };
	if (!yaml_parser_initialize(&yaml->parser)) {
		pd_yaml_fail_memory(yaml);
		return;
	}
	yaml_parser_set_encoding(&yaml->parser, YAML_UTF8_ENCODING);
	yaml_parser_set_input_string(&yaml->parser, text.size ? text.data : (const uint8_t *)"",
				     text.size);
	/* The first call reads the start of the stream, and the second moves past it. */
	pd_yaml_advance(yaml);
	pd_yaml_advance(yaml);
}

void pd_yaml_deinit(struct pd_yaml *yaml)
{
	yaml_event_delete(&yaml->event);
	yaml_parser_delete(&yaml->parser);
	pd_error_destroy(yaml->error);
}

bool pd_yaml_enter_document(struct pd_yaml *yaml)
{
	const bool is_marked = pd_yaml_at(yaml, YAML_DOCUMENT_START_EVENT) &&
			       !yaml->event.data.document_start.implicit;
	pd_yaml_advance(yaml);
	return is_marked;
}

void pd_yaml_leave_document(struct pd_yaml *yaml, bool needs_mark)
{
	const bool lacks_mark = needs_mark && pd_yaml_at(yaml, YAML_DOCUMENT_END_EVENT) &&
				yaml->event.data.document_end.implicit;
	pd_yaml_advance(yaml);
	if (lacks_mark && pd_yaml_at(yaml, YAML_STREAM_END_EVENT))
		pd_yaml_fail(
			yaml, mark_of_offset(yaml->text, yaml->text.size),
			"the file seems to be cut short, since it has no closing line of three dots; copy it again or, if it is whole, add that line");
}

void pd_yaml_skip(struct pd_yaml *yaml)
{
	const uint32_t depth = yaml->depth;
	do {
		pd_yaml_advance(yaml);
	} while (!yaml->error && yaml->depth > depth);
}

struct pd_bytes pd_yaml_text(const struct pd_yaml *yaml)
{
	if (!pd_yaml_at(yaml, YAML_SCALAR_EVENT))
		return (struct pd_bytes){ 0 };
	return (struct pd_bytes){ yaml->event.data.scalar.value, yaml->event.data.scalar.length };
}

bool pd_yaml_at_null(const struct pd_yaml *yaml)
{
	const struct pd_bytes text = pd_yaml_text(yaml);
	/* In quotes, or after | or >, these are strings. */
	return pd_yaml_at(yaml, YAML_SCALAR_EVENT) &&
	       yaml->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
	       (!text.size || pd_bytes_is(text, "~") || pd_bytes_is(text, "null"));
}

bool pd_yaml_enter_list(struct pd_yaml *yaml, const char *what)
{
	const bool is_list = pd_yaml_at(yaml, YAML_SEQUENCE_START_EVENT);
	if (!is_list && !pd_yaml_at_null(yaml))
		pd_yaml_fail(yaml, yaml->event.start_mark,
			     "%s must be a list; write [ ] around its items, or - before each",
			     what);
	pd_yaml_advance(yaml);
	return is_list;
}

bool pd_yaml_has_item(struct pd_yaml *yaml)
{
	if (!pd_yaml_at(yaml, YAML_SEQUENCE_END_EVENT))
		return !yaml->error;
	pd_yaml_advance(yaml);
	return false;
}

/* Reads a key, and gives its index in the mapping's keys, or -1 if it is not one of them. */
static int take_key(struct pd_yaml *yaml, struct pd_yaml_mapping *mapping)
{
	const struct pd_bytes text = pd_yaml_text(yaml);
	int key = 0;
	while (mapping->keys[key] && !pd_bytes_is_word(text, mapping->keys[key]))
		key++;
	mapping->key_start = yaml->event.start_mark;
	/* LLVM's tools would not read it, and passing over it would drop all that is under it. */
	if (mapping->keys[key] && !pd_bytes_is(text, mapping->keys[key]))
		pd_yaml_fail(yaml, mapping->key_start, "%.*s is in the wrong letter case; write %s",
			     PD_BYTES_ARG(text), mapping->keys[key]);
	pd_yaml_skip(yaml);
	if (!mapping->keys[key])
		return -1;
	if (mapping->seen & 1u << key)
		pd_yaml_fail(yaml, mapping->key_start, "%s has %s twice; is a - missing before it?",
			     mapping->what, mapping->keys[key]);
	mapping->seen |= 1u << key;
	return key;
}

int pd_yaml_next_key(struct pd_yaml *yaml, struct pd_yaml_mapping *mapping)
{
	if (!mapping->is_entered) {
		mapping->is_entered = true;
		mapping->start = yaml->event.start_mark;
		if (!pd_yaml_at(yaml, YAML_MAPPING_START_EVENT))
			pd_yaml_fail(yaml, mapping->start,
				     "%s must be a mapping; write it with keys such as %s:",
				     mapping->what, mapping->keys[0]);
		pd_yaml_advance(yaml);
	}
	while (!yaml->error && !pd_yaml_at(yaml, YAML_MAPPING_END_EVENT)) {
		const int key = take_key(yaml, mapping);
		if (key >= 0)
			return key;
		pd_yaml_skip(yaml);
	}
	mapping->last_value_end = yaml->end;
	for (uint32_t key = 0; key < mapping->required; key++) {
		if (!(mapping->seen & 1u << key))
			pd_yaml_fail(yaml, mapping->start, "%s has no %s; add it, in that spelling",
				     mapping->what, mapping->keys[key]);
	}
	pd_yaml_advance(yaml);
	return -1;
}

uint64_t pd_yaml_number(struct pd_yaml *yaml, uint64_t max)
{
	uint64_t value = 0;
	const struct pd_bytes text = pd_yaml_text(yaml);
	if (!pd_parse_number(text, &value) || value > max)
		pd_yaml_fail(yaml, yaml->event.start_mark,
			     "\"%.*s\" is not a number from 0 to %" PRIu64 "; correct it",
			     PD_BYTES_ARG(text), max);
	pd_yaml_advance(yaml);
	return value;
}

bool pd_yaml_boolean(struct pd_yaml *yaml)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "n", "y" };
	const struct pd_bytes text = pd_yaml_text(yaml);
	for (size_t i = 0; i < PD_COUNT(words); i++) {
		if (pd_bytes_is_word(text, words[i])) {
			pd_yaml_advance(yaml);
			return i % 2;
		}
	}
	pd_yaml_fail(yaml, yaml->event.start_mark, "\"%.*s\" is neither true nor false; correct it",
		     PD_BYTES_ARG(text));
	return false;
}
