/* A position in the source, as DWARF gives it. Line 0 means that DWARF gives none. */
#pragma once
#include "object/dwarf/dwarf.h"
#include "report/output/row.h"

/** Writes "(FILE:LINE:COLUMN)" or "(no location)". */
void pd_put_position(const struct pd_out *out, const struct pd_frame *position);
/**
 * Writes the path of the position's file. Markdown is read on other machines, so there it leaves
 * out the directories that the path shares with the build's folder.
 */
void pd_put_source_file(const struct pd_out *out, const struct pd_frame *position);
/** Writes a faint "  FILE:LINE" to follow a function's name, or nothing if there is no line. */
void pd_put_source_line(const struct pd_out *out, const struct pd_frame *position);
/** Writes the fields "source", "line" and "column", which are null where they are unknown. */
void pd_fields_position(struct pd_row *row, const struct pd_frame *position);
/** The same with column 0, for the position of a whole function. */
void pd_fields_source_line(struct pd_row *row, const struct pd_frame *position);
