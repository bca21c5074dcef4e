/* The text of --help, --help=TOPIC, --usage and --version. */
#pragma once
#include "cli/options.h"

/** Prints whichever of those texts `args` asks for. False if it asks for none. */
bool cli_print_help(const struct cli_args *args);
