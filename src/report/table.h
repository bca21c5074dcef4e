/* Columns and figures for people to read. */
#pragma once
#include "base/sink.h"

/**
 * Writes lines whose cells are separated by tabs, in columns. `align` has a letter a column, 'l' or
 * 'r', and at most 16. A line without a tab is no part of the table.
 */
void pd_put_table(struct pd_sink *sink, struct pd_bytes lines, const char *align);

/** 1,234,567 */
void pd_put_grouped(struct pd_sink *sink, pd_u128 count);
/** "12.5%", and never 0.0% or 100.0% for what is not exactly that. `whole` is not 0. */
void pd_put_percent(struct pd_sink *sink, pd_u128 part, pd_u128 whole);
