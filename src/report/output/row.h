/*
 * Output for programs: one line for each row of named fields.
 *
 *	struct pd_row row = pd_row_begin(out, "stat");
 *	pd_field_text(&row, "key", key);
 *	pd_field_number(&row, "value", 7);
 *	pd_field_file(&row);
 *	pd_row_end(&row);
 *
 * In JSON that writes {"kind":"stat","file":"a.out","key":"Key","value":7}. In tsv it writes only
 * the values, Key, 7 and a.out, with tabs between them, and a null is an empty column. Only JSON
 * can have lists and objects within a row.
 *
 * Fields are written at once, and nothing is allocated. A `key` is not escaped. It is NULL for the
 * items of a list.
 */
#pragma once
#include "report/output/out.h"

struct pd_row {
	const struct pd_out *out;
	bool needs_separator; /* a field has been written in the innermost row, list or object */
	bool is_tsv;
};

/** Starts a row. In JSON its first fields are "kind" and "file". */
struct pd_row pd_row_begin(const struct pd_out *out, const char *kind);
void pd_row_end(struct pd_row *row);

/** Writes tsv's column for the input file. It does nothing in JSON, which has "file" already. */
void pd_field_file(struct pd_row *row);
/** Writes "build_id", that of the input file or null. It does nothing in tsv. */
void pd_field_build_id(struct pd_row *row);
void pd_field_null(struct pd_row *row, const char *key);
void pd_field_bool(struct pd_row *row, const char *key, bool value);
void pd_field_number(struct pd_row *row, const char *key, pd_u128 value);
/** Writes a GUID or a checksum, as a string of 0x and 16 digits. */
void pd_field_hex64(struct pd_row *row, const char *key, uint64_t value);
void pd_field_address(struct pd_row *row, const char *key, const struct pd_elf *elf,
		      uint64_t address);
void pd_field_text(struct pd_row *row, const char *key, struct pd_bytes text);
/** Writes null if `text` is NULL. */
void pd_field_string(struct pd_row *row, const char *key, const char *text);
/** Writes a linkage name, demangled if that was asked for, or null if it is empty. */
void pd_field_name(struct pd_row *row, const char *key, struct pd_bytes name);
/** Writes the two fields "guid" and "function". */
void pd_fields_function(struct pd_row *row, uint64_t guid, struct pd_bytes name);

/**
 * PD_FIELD_IF(is_known, pd_field_number, row, "key", value) writes the field if `is_known`, and
 * otherwise writes null without evaluating the value.
 */
#define PD_FIELD_IF(is_known, field, row, key, ...) \
	((is_known) ? field(row, key, __VA_ARGS__) : pd_field_null(row, key))

/* Between these two, the caller writes a string's escaped text to row->out. */
void pd_field_begin_string(struct pd_row *row, const char *key);
void pd_field_end_string(struct pd_row *row);

/* The fields between a begin and its end go inside the list or the object. */
void pd_field_begin_list(struct pd_row *row, const char *key);
void pd_field_end_list(struct pd_row *row);
void pd_field_begin_object(struct pd_row *row, const char *key);
void pd_field_end_object(struct pd_row *row);
