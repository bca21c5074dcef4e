/* Reads edits of stats from the command line and from the file of --stats-from. */
#include "base/bounds.h"
#include "edit/stat_edits.h"

void pd_stat_edits_deinit(struct pd_stat_edits *edits)
{
	pd_vec_free(&edits->list);
	pd_arena_deinit(&edits->keys);
}

const char *pd_stat_edit_check(const struct pd_stat_edit *edit)
{
	if (!edit->key.size)
		return "the key is empty";
	if (edit->key.size > PD_MAX_NAME_BYTES)
		return "the key is longer than the limit of 1 MiB";
	if (edit->action != PD_STAT_SET_LABEL)
		return NULL;
	if (pd_stat_rank(edit->key))
		return "that key is one of clang's counters; give the label another";
	if (!edit->label.size)
		return "the text is empty; is a variable not set?";
	return edit->label.size > PD_MAX_NAME_BYTES / 2
		       ? "the text is longer than the limit of 512 KiB"
		       : NULL;
}

static const char *check_typed(struct pd_stat_edit *edit)
{
	edit->key = pd_bytes_trim(edit->key);
	for (size_t i = 0; i < edit->key.size; i++) {
		const uint8_t byte = edit->key.data[i];
		if (byte <= ' ' || byte == '"' || byte == 0x7f)
			return "the key holds a space, a quote or a control character; leave that out";
	}
	return pd_stat_edit_check(edit);
}

const char *pd_stat_edit_parse(struct pd_bytes text, struct pd_stat_edit *ret)
{
	struct pd_bytes value;
	if (!pd_bytes_cut(text, "=", &ret->key, &value) &&
	    !pd_bytes_cut(text, "->", &ret->key, &value))
		return "there is no '='; write KEY=N";
	const char *why = check_typed(ret);
	if (!why && !pd_parse_number(pd_bytes_trim(value), &ret->value))
		return "the value is not a whole number from 0 to 2^64 - 1; write only digits, or 0x and hexadecimal ones, or store text with --set-label";
	return why;
}

const char *pd_label_edit_parse(struct pd_bytes text, struct pd_stat_edit *ret)
{
	ret->action = PD_STAT_SET_LABEL;
	return pd_bytes_cut(text, "=", &ret->key, &ret->label) ? check_typed(ret)
							       : "there is no '='; write KEY=TEXT";
}

struct pd_error *pd_stat_edits_add(struct pd_stat_edits *edits, struct pd_stat_edit edit)
{
	edit.key = pd_arena_copy(&edits->keys, edit.key);
	if (edit.label.size && !(edit.label = pd_arena_copy(&edits->keys, edit.label)).data)
		return pd_no_memory();
	return edit.key.data && pd_vec_push(&edits->list, edit) ? NULL : pd_no_memory();
}

/*
 * probedump's listings have no quotes or control characters. A key with some has been through a
 * spreadsheet or a terminal, and is not the key that was meant.
 */
static bool is_quoted_or_coloured(struct pd_bytes key)
{
	for (size_t i = 0; i < key.size; i++) {
		if (key.data[i] < ' ')
			return true;
	}
	return key.size > 1 && key.data[0] == '"' && key.data[key.size - 1] == '"';
}

/* Undoes the escapes that tsv output puts in text. Returns NULL, or what is wrong. */
static const char *unescape(struct pd_bytes text, struct pd_sink *ret)
{
	static const char letters[] = "tnr\\", meanings[] = "\t\n\r\\";
	for (struct pd_bytes plain; text.size;) {
		const bool has_escape = pd_bytes_cut(text, "\\", &plain, &text);
		pd_put_bytes(ret, plain);
		if (!has_escape)
			break;
		const char *letter = text.size && *text.data ? strchr(letters, *text.data) : NULL;
		uint64_t byte = letter ? (uint8_t)meanings[letter - letters] : 0;
		if (!letter && (text.size < 3 || *text.data != 'x' ||
				!pd_parse_hex((struct pd_bytes){ text.data + 1, 2 }, &byte)))
			return "there is an unknown escape; write a backslash as \\\\";
		pd_put_char(ret, (char)byte);
		text = pd_bytes_skip(text, letter ? 1 : 3);
	}
	return NULL;
}

/* A label's row has five columns, of which the last is the word "label". */
static bool parse_label_row(struct pd_bytes line, struct pd_stat_edit *ret)
{
	struct pd_bytes columns[4];
	for (size_t i = 0; i < PD_COUNT(columns); i++)
		pd_bytes_cut(line, "\t", &columns[i], &line);
	if (!pd_bytes_is_word(pd_bytes_trim(line), "label"))
		return false;
	ret->action = PD_STAT_SET_LABEL;
	ret->key = pd_bytes_trim(columns[0]);
	ret->label = columns[1];
	return true;
}

/*
 * Parses a row of --stats --format=tsv: the key, the value, and optionally the file and the
 * module's number. False if the line is not such a row, though it may still be KEY=N.
 */
static bool parse_row(struct pd_bytes line, struct pd_stat_edit *ret, bool *names_file)
{
	struct pd_bytes value, file, module;
	if (!pd_bytes_cut(line, "\t", &ret->key, &line))
		return false;
	ret->key = pd_bytes_trim(ret->key);
	const bool has_file = pd_bytes_cut(pd_bytes_trim(line), "\t", &value, &line);
	if (!has_file) {
		pd_bytes_cut(value, "#", &value, &file);
		if (memchr(ret->key.data, '=', ret->key.size) ||
		    memmem(ret->key.data, ret->key.size, "->", 2))
			return false;
	}
	uint64_t number;
	if (pd_bytes_cut(line, "\t", &file, &module) &&
	    pd_parse_decimal(pd_bytes_word(&module), &number))
		ret->action = PD_STAT_SET_SHARE;
	else if (pd_bytes_is(pd_bytes_trim(file), "(total)"))
		ret->action = PD_STAT_SET_TOTAL;
	*names_file = has_file && pd_bytes_trim(file).size;
	return pd_parse_number(pd_bytes_trim(value), &ret->value) &&
	       !(ret->key.size && ret->key.data[ret->key.size - 1] == '=');
}

/* Whether a row without a file may be the sum that a spreadsheet puts below a column. */
static bool is_name_of_a_sum(struct pd_bytes key)
{
	static const char *const names[] = { "total", "totals", "grand total", "subtotal", "sum" };
	if (key.size && key.data[key.size - 1] == ':')
		key.size--;
	for (size_t i = 0; i < PD_COUNT(names); i++) {
		if (pd_bytes_is_word(key, names[i]))
			return true;
	}
	return false;
}

/* What is wrong with a line that has no '='. */
static const char *why_not_a_row(struct pd_bytes line)
{
	if (*line.data == '"')
		return "the cells are in quotes; save the list without them";
	if (pd_bytes_contains(line, "\t"))
		return "the second column is not a whole number from 0 to 2^64 - 1; write KEY=N, or rows of --stats --format=tsv with no header";
	return "there is neither '=' nor a tab; write KEY=N or separate the columns by tabs, and start a title with #";
}

static struct pd_error *read_line(struct pd_stat_edits *edits, const struct pd_lines *lines,
				  struct pd_bytes line)
{
	struct pd_stat_edit edit = { PD_STAT_SET, .path = lines->path, .line = lines->number };
	const char *why;
	PD_SCOPED(pd_sink) key = { 0 };
	PD_SCOPED(pd_sink) label = { 0 };
	bool names_file = true;
	if (parse_label_row(line, &edit) || parse_row(line, &edit, &names_file)) {
		why = is_quoted_or_coloured(edit.key)
			      ? "the key is in quotes or holds a control character; remove them, or write \\xNN"
			      : unescape(edit.key, &key);
		why = why ? why : unescape(edit.label, &label);
		if (key.error || label.error)
			return pd_no_memory();
		edit.key = pd_sink_bytes(&key);
		edit.label = pd_sink_bytes(&label);
		why = why ? why : pd_stat_edit_check(&edit);
		if (!why && !names_file && is_name_of_a_sum(edit.key))
			why = "this looks like a spreadsheet's sum of the rows; delete it or, if it is a stat, write KEY=N";
	} else {
		struct pd_bytes text, comment;
		pd_bytes_cut(line, "#", &text, &comment);
		edit.action = PD_STAT_SET;
		why = pd_stat_edit_parse(text, &edit);
		if (why && !pd_bytes_contains(line, "=") && !pd_bytes_contains(line, "->"))
			why = why_not_a_row(line);
	}
	if (why)
		return pd_lines_error(lines, "'%.*s': %s", PD_BYTES_ARG(line), why);
	return pd_stat_edits_add(edits, edit);
}

struct pd_error *pd_stat_edits_read(struct pd_stat_edits *edits, struct pd_lines *lines)
{
	for (struct pd_bytes line; pd_lines_next(lines, &line);) {
		line = pd_bytes_trim(line);
		PD_TRY(pd_lines_refuse_error_cell(lines, line));
		if (line.size && *line.data != '#')
			PD_TRY(read_line(edits, lines, line));
	}
	return pd_lines_finish(lines);
}
