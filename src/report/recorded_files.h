/* The report of --samples without an action: the files in which the recordings have samples. */
#pragma once
#include "pgo/samples/listing.h"
#include "report/output/out.h"

/** The files must have been looked for. */
void pd_render_recorded_files(const struct pd_out *out, const struct pd_file_listing *listing);
