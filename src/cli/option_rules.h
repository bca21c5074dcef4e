/*
 * Which options go together. An option whose being ignored would change the answer is bad usage.
 * Those that only style the output or locate files go with any action. option_list.h says which
 * is which.
 */
#pragma once
#include "cli/options.h"

/** Adds --summary if no action was given, then exits if the options break a rule. */
void cli_check_options(struct cli_args *args);

/** Exits if the run has several files or a directory, and an option takes only one FILE. */
void cli_check_file_count(const struct cli_args *args, bool has_many);
