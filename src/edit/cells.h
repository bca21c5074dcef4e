/* The cells of one line of a list that may have been saved by a spreadsheet. */
#pragma once
#include "base/sink.h"

/** A row of --stats --format=tsv has at most five. */
#define PD_KEPT_CELLS 5

/** Zero-initialised is empty. */
struct pd_cells {
	struct pd_bytes items[PD_KEPT_CELLS]; /* without their quotes; empty past the last one */
	bool is_quoted[PD_KEPT_CELLS];
	size_t count;	/* up to the last cell that is not blank; it may be over PD_KEPT_CELLS */
	char separator; /* a tab, a comma or a semicolon */

	/* private */
	struct pd_sink text;
};

/**
 * Splits `line` at its tabs or, if it has none, at commas or semicolons, whichever comes first.
 * A cell in double quotes may hold those, and has each quote of its own doubled, as in RFC 4180.
 * Any other quote is plain text. False when memory runs out.
 */
PD_MUST_USE bool pd_cells_split(struct pd_bytes line, struct pd_cells *ret);
void pd_cells_deinit(struct pd_cells *cells);
