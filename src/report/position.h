/* A source position, in each format. One without a line is shown as such. */
#pragma once
#include "object/dwarf/dwarf.h"
#include "report/json.h"

/** "(FILE:LINE:COLUMN)" or "(no location)". */
void pd_put_position(const struct pd_out *out, const struct pd_frame *frame);
/** Three more columns. */
void pd_tsv_position(const struct pd_out *out, const struct pd_frame *frame);
/** "source", "line" and "column". */
void pd_json_position(struct pd_json *json, const struct pd_frame *frame);
