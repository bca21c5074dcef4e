/* Aligned columns for short text reports. It holds every row, so listings do not use it. */
#pragma once
#include "render/out.h"

struct pd_table {
	/* private */
	struct pd_out out; /* writes to text */
	const char *columns;
	struct pd_sink text;
	PD_VEC(struct pd_table_cell) cells;
};

/** `columns` has a letter a column: 'l' or 'r' for its alignment. At most 16. */
struct pd_table pd_table_make(const struct pd_out *out, const char *columns);
void pd_table_deinit(struct pd_table *table);

/** Starts the next cell, row by row, and returns where to write it. Write no style there. */
const struct pd_out *pd_table_cell(struct pd_table *table, enum pd_style style);
/** A cell of our own text. */
PD_PRINTF(3, 4)
void pd_table_format(struct pd_table *table, enum pd_style style, const char *format, ...);
/** A cell with a count, its digits grouped by commas. */
void pd_table_count(struct pd_table *table, enum pd_style style, pd_u128 count);

/** Writes the rows, each after `indent` spaces. */
void pd_table_put(struct pd_table *table, const struct pd_out *out, size_t indent);

/**
 * Writes lines whose cells are separated by tabs, in columns. `align` has a letter a column, 'l' or
 * 'r', and at most 16. A line without a tab is no part of the table.
 */
void pd_put_table(struct pd_sink *sink, struct pd_bytes lines, const char *align);

/** 1,234,567 */
void pd_put_grouped(struct pd_sink *sink, pd_u128 count);
/** "12.5%", and never 0.0% or 100.0% for what is not exactly that. `whole` is not 0. */
void pd_put_percent(struct pd_sink *sink, pd_u128 part, pd_u128 whole);
