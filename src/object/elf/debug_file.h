/* Separate debug files: finding or fetching one, and checking that it is the binary's. */
#pragma once
#include "base/mapping.h"
#include "object/elf/file.h"

#define PD_DEBUG_DIRECTORY "/usr/lib/debug"

struct pd_debug_file {
	struct pd_mapping mapping;
	struct pd_elf *elf; /* NULL: there is none */
};

/**
 * Opens `path` as the debug file of `binary`. Refuses it unless the build ID, CRC or code agrees.
 */
PD_MUST_USE struct pd_error *pd_debug_file_open(struct pd_elf *binary, const char *path,
						struct pd_debug_file *ret);

/**
 * Looks by build ID and by .gnu_debuglink where GDB would. `directories`, separated by colons,
 * stand for /usr/lib/debug. If it finds only files that do not belong, it warns of the first.
 */
void pd_debug_file_find(struct pd_elf *binary, const char *directories,
			const struct pd_reporter *reporter, struct pd_debug_file *ret);

/** Asks the debuginfod servers, if any are named. `ret` is empty, and stays so if they fail. */
void pd_debug_file_fetch(struct pd_elf *binary, const struct pd_reporter *reporter,
			 struct pd_debug_file *ret);

void pd_debug_file_deinit(struct pd_debug_file *file);
