/*
 * A report is rows of named, typed fields, and never asks which format it is in:
 *
 *	static const struct pd_layout layout = {
 *		.kind = "stat",
 *		.tsv = "{key}\t{value}\t{file}\n",
 *		.text = "  {key}\t{value}\n", .align = "lr", .headings = "  key\tsum",
 *	};
 *	PD_SCOPED(pd_report) report = { .out = out };
 *	pd_row_begin(&report, &layout);
 *	pd_field_text(&report, "key", key);
 *	pd_field_number(&report, "value", value);
 *	pd_row_end(&report);
 *
 * JSON gives each row as one object with all its fields. Text and tsv fill in a template, whose
 * tags are described in template.h. A failure is kept in out->sink->error.
 */
#pragma once
#include "report/field.h"

/** How each format shows one kind of row. A format whose member is NULL leaves the row out. */
struct pd_layout {
	const char *kind; /* JSON's "kind" */
	const char *tsv;
	bool tsv_lists_fields; /* instead: a line of name, value and file for each field */
	const char *text;

	/* In text, rows of one layout that follow one another are a group. */
	const char *align;    /* a table: 'l' or 'r' for each column; tabs separate the cells */
	const char *title;    /* a template that goes before the group, */
	const char *headings; /* and a line of headings, without its newline */
	size_t most_rows;     /* if not 0, further rows are only counted */
};

/** Set `out`; the rest starts zeroed. Its last table is printed by pd_report_deinit. */
struct pd_report {
	const struct pd_out *out;

	/* private */
	const struct pd_layout *layout; /* of the open row */
	PD_VEC(struct pd_field) fields; /* the first is the row itself */
	uint32_t open, last;
	bool hides;
	const struct pd_layout *group;
	size_t group_rows;
	struct pd_sink table;
};

void pd_report_deinit(struct pd_report *report);

/** Whether the format has a place for such rows, for a caller that would work to make them. */
bool pd_report_shows(const struct pd_report *report, const struct pd_layout *layout);

/** Our own words between rows, in text only. */
PD_PRINTF(2, 3) void pd_report_say(struct pd_report *report, const char *format, ...);

/** The row starts with "kind" and "file". Names and text are borrowed until pd_row_end. */
void pd_row_begin(struct pd_report *report, const struct pd_layout *layout);
void pd_row_end(struct pd_report *report);
/** The rest of the open object, or of the row, is for templates only: JSON leaves it out. */
void pd_row_hide_rest(struct pd_report *report);

/* Each adds one field. `name` is our own plain text, and NULL in a list. */
void pd_field_null(struct pd_report *report, const char *name);
void pd_field_bool(struct pd_report *report, const char *name, bool value);
void pd_field_number(struct pd_report *report, const char *name, pd_u128 value);
/** A GUID or a checksum. */
void pd_field_hex64(struct pd_report *report, const char *name, uint64_t value);
void pd_field_address(struct pd_report *report, const char *name, const struct pd_elf *elf,
		      uint64_t address);
void pd_field_text(struct pd_report *report, const char *name, struct pd_bytes text);
/** null for NULL. */
void pd_field_string(struct pd_report *report, const char *name, const char *text);
/** A linkage name, demangled if that was asked for; null if it is empty. */
void pd_field_name(struct pd_report *report, const char *name, struct pd_bytes linkage_name);

/** The fields up to the matching pd_field_close go inside. */
void pd_field_object(struct pd_report *report, const char *name);
void pd_field_list(struct pd_report *report, const char *name);
void pd_field_close(struct pd_report *report);

/** Makes the field that was last added, which holds no others, null unless `is_known`. */
void pd_field_known_if(struct pd_report *report, bool is_known);
/** The colour, in text, of the field that was last added. */
void pd_field_style(struct pd_report *report, enum pd_style style);

/* Fields that many reports have. */

/** "guid" and "function". */
void pd_fields_function(struct pd_report *report, uint64_t guid, struct pd_bytes linkage_name);
/** "source", "line" and "column": null where DWARF says nothing. */
void pd_fields_position(struct pd_report *report, struct pd_bytes source, uint32_t line,
			uint32_t column);
#define PD_LINE_TEXT "{#line}  {:faint}{source}:{line:plain}{:plain}{/}"
#define PD_POSITION_TEXT \
	"({#line}{source}{^source}?{/}:{line:plain}:{column:plain}{/}{^line}no location{/})"
