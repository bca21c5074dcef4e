/* The syntax of Markdown, as GitHub and GitLab read it. Reports reach it by out.h and table.h. */
#pragma once
#include "base/sink.h"

/**
 * Writes the program's own words, which may have the styles of out.h, so that they show as such.
 */
void pd_markdown_put_prose(struct pd_sink *sink, const char *text);
/** Writes any bytes as a code span, or nothing if there are none. */
void pd_markdown_put_code(struct pd_sink *sink, struct pd_bytes text);

/**
 * Writes a table. `lines` are Markdown already, with tabs between cells, and the first has the
 * headings. `align` has an 'l' or an 'r' for each column. A line without a tab is a remark on the
 * line before, and goes in the last column.
 */
void pd_markdown_put_table(struct pd_sink *sink, struct pd_bytes lines, const char *align);
