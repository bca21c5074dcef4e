/*
 * A table for people. The caller writes each row as lines whose cells are separated by tabs, and
 * the table pads the cells into columns. A line without a tab is printed as it is.
 *
 *	struct pd_table table = { .out = out, .headings = "key\tsum", .align = "lr" };
 *	for (...) {
 *		const struct pd_out *cells = pd_table_row(&table);
 *		pd_put_text(cells, key);
 *		pd_say(cells, "\t%s\n", pd_grouped(sum).text);
 *	}
 *	pd_table_end(&table);
 *
 * A table without rows prints nothing, not even its title.
 */
#pragma once
#include "report/output/out.h"

/** Set the members above "private", of which all but the first two are optional. */
struct pd_table {
	const struct pd_out *out;
	const char *align;    /* a letter for each column: 'l' for left or 'r' for right */
	const char *title;    /* in text, printed before the table, with its own newlines */
	const char *caption;  /* in Markdown, the heading over it */
	bool is_folded;	      /* in Markdown, the table shows only once its caption is clicked */
	const char *headings; /* cells separated by tabs, without a newline */
	size_t max_rows;      /* further rows are only counted; see pd_row_limit */

	/* private */
	size_t rows;
	struct pd_sink pending; /* the lines that wait until the columns' widths are known */
	struct pd_out cells;	/* writes to `pending` */
};

/** Starts a row, and returns where to write its lines. Returns NULL past `max_rows`. */
const struct pd_out *pd_table_row(struct pd_table *table);
/**
 * Writes a cell with the percentage. In Markdown it has a bar too, which is full for `largest`, so
 * that the rows of one table compare at a glance.
 */
void pd_put_share(const struct pd_out *cells, pd_u128 part, pd_u128 whole, pd_u128 largest);
/** Prints the table and how many rows it left out, and frees its memory. */
void pd_table_end(struct pd_table *table);
/** Writes the line that ends a list which was cut short. */
void pd_put_left_out(const struct pd_out *out, size_t rows);
