/* The report of --samples without an action: the files in which the recordings have samples. */
#pragma once
#include "pgo/samples/listing.h"
#include "report/output/out.h"

/** Prints the report. pd_find_listed_files must have been called. */
void pd_render_recorded_files(const struct pd_out *out, const struct pd_file_listing *listing);
