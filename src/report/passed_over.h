/* How the checks and --stats list the files of a directory that have neither probes nor stats. */
#pragma once
#include "report/output/table.h"

#define PD_PASSED_OVER "passed over: it has neither probes nor stats"

/** An empty list. End it with pd_table_end, in any format. */
struct pd_table pd_passed_over_list(const struct pd_out *out);
void pd_add_passed_over(struct pd_table *list, const char *path);
