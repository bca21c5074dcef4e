/* Reads edits of stats from the command line and from the file of --stats-from. */
#include "base/bounds.h"
#include "edit/cells.h"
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
 * probedump's listings have no control characters. A key with some has been through a terminal, and
 * is not the key that was meant.
 */
static bool has_control_character(struct pd_bytes key)
{
	for (size_t i = 0; i < key.size; i++) {
		if (key.data[i] < ' ')
			return true;
	}
	return false;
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

/* The columns of --stats --format=tsv. All but the first two may be left out. */
enum column {
	KEY,
	VALUE,
	FILE_NAME,
	MODULE,
	KIND, /* the word "label" in a label's row */
};

static struct pd_bytes cell(const struct pd_cells *cells, enum column column)
{
	return pd_bytes_trim(cells->items[column]);
}

static bool has_assignment(struct pd_bytes text)
{
	return pd_bytes_contains(text, "=") || pd_bytes_contains(text, "->");
}

/* False if the cells are not a row of --stats --format=tsv, though the line may still be KEY=N. */
static bool parse_row(const struct pd_cells *cells, struct pd_stat_edit *ret)
{
	ret->key = cell(cells, KEY);
	if (pd_bytes_is_word(cell(cells, KIND), "label")) {
		ret->action = PD_STAT_SET_LABEL;
		ret->label = cells->items[VALUE];
		return true;
	}
	const bool has_file = cells->count > FILE_NAME;
	if (has_assignment(ret->key) &&
	    (!has_file || cells->separator != '\t' || ret->key.data[ret->key.size - 1] == '='))
		return false;
	struct pd_bytes value = cell(cells, VALUE), module = cell(cells, MODULE), comment;
	if (!has_file)
		pd_bytes_cut(value, "#", &value, &comment);
	uint64_t number;
	if (pd_parse_decimal(pd_bytes_word(&module), &number))
		ret->action = PD_STAT_SET_SHARE;
	else if (pd_bytes_is(cell(cells, FILE_NAME), "(total)"))
		ret->action = PD_STAT_SET_TOTAL;
	return pd_parse_number(pd_bytes_trim(value), &ret->value);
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

/* Why a row could be read in two ways, or NULL. */
static const char *why_ambiguous(const struct pd_cells *cells, const struct pd_stat_edit *edit)
{
	if (edit->action == PD_STAT_SET_LABEL)
		return NULL;
	uint64_t number;
	if (cells->separator == ',' && !cells->is_quoted[VALUE] && !cells->is_quoted[FILE_NAME] &&
	    pd_parse_decimal(cell(cells, FILE_NAME), &number))
		return "the second comma may be part of the number; write only digits or, if a file has that name, put it in quotes";
	if (cells->separator != '\t' && cells->count <= FILE_NAME &&
	    pd_bytes_contains(edit->key, " "))
		return "the key has a space, so this may be a title; start a title with #, or separate the columns by tabs";
	if (!cell(cells, FILE_NAME).size && is_name_of_a_sum(edit->key))
		return "this looks like a spreadsheet's sum of the rows; delete it or, if it is a stat, write KEY=N";
	return NULL;
}

/* Gives the row's key and label without their escapes, in `key` and `label`. */
static const char *check_row(const struct pd_cells *cells, struct pd_stat_edit *edit,
			     struct pd_sink *key, struct pd_sink *label)
{
	if (has_control_character(edit->key))
		return "the key holds a control character; remove it, or write \\xNN";
	const char *why = unescape(edit->key, key);
	why = why ? why : unescape(edit->label, label);
	edit->key = pd_sink_bytes(key);
	edit->label = pd_sink_bytes(label);
	why = why ? why : pd_stat_edit_check(edit);
	return why ? why : why_ambiguous(cells, edit);
}

/* A spreadsheet saves KEY=N as one cell, perhaps in quotes and with empty cells after it. */
static const char *parse_assignment(struct pd_bytes line, const struct pd_cells *cells,
				    struct pd_stat_edit *ret)
{
	if (!has_assignment(line))
		return cells->count > 1
			       ? "the second column is not a whole number from 0 to 2^64 - 1; write KEY=N, or rows of --stats --format=tsv with no header"
			       : "there is neither '=' nor a second column; write KEY=N, and start a title with #";
	struct pd_bytes text, comment;
	pd_bytes_cut(cells->count == 1 ? cells->items[KEY] : line, "#", &text, &comment);
	ret->action = PD_STAT_SET;
	return pd_stat_edit_parse(text, ret);
}

static struct pd_error *read_line(struct pd_stat_edits *edits, const struct pd_lines *lines,
				  struct pd_bytes line)
{
	PD_SCOPED(pd_cells) cells = { 0 };
	if (!pd_cells_split(line, &cells))
		return pd_no_memory();
	PD_TRY(pd_lines_refuse_error_cell(lines, cell(&cells, KEY)));
	/* A line such as "sep=;" tells Excel the separator. */
	if (!cells.count || pd_bytes_starts(cell(&cells, KEY), "#") || pd_bytes_is(line, "sep=,") ||
	    pd_bytes_is(line, "sep=;"))
		return NULL;
	struct pd_stat_edit edit = { PD_STAT_SET, .path = lines->path, .line = lines->number };
	PD_SCOPED(pd_sink) key = { 0 };
	PD_SCOPED(pd_sink) label = { 0 };
	const char *why = parse_row(&cells, &edit) ? check_row(&cells, &edit, &key, &label)
						   : parse_assignment(line, &cells, &edit);
	if (key.error || label.error)
		return pd_no_memory();
	if (why)
		return pd_lines_error(lines, "'%.*s': %s", PD_BYTES_ARG(line), why);
	return pd_stat_edits_add(edits, edit);
}

struct pd_error *pd_stat_edits_read(struct pd_stat_edits *edits, struct pd_lines *lines)
{
	for (struct pd_bytes line; pd_lines_next(lines, &line);)
		PD_TRY(read_line(edits, lines, pd_bytes_trim(line)));
	return pd_lines_finish(lines);
}
