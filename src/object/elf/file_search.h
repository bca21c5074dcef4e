/* The places on this machine in which a file of a build may be. The caller checks each file. */
#pragma once
#include "base/bytes.h"
#include "base/error.h"
#include "object/elf/debuginfod.h"

struct pd_file_search {
	enum pd_build_file kind;
	struct pd_bytes build_id; /* may be empty */
	/* Is given each path that exists. An error ends the search. */
	struct pd_error *(*try_file)(void *context, const char *path);
	/* Tries, with pd_search_path, the names that the file may have under a debug directory. */
	struct pd_error *(*try_names)(void *context, const char *directory);
	void *context;
};

/** Tries one path. */
PD_MUST_USE PD_PRINTF(2, 3) struct pd_error *pd_search_path(const struct pd_file_search *search,
							    const char *format, ...);

/**
 * Tries perf's build-ID cache, unless a debug file is sought, and then each of `directories`, by
 * build ID and by name. They are separated by colons, and may be NULL.
 */
PD_MUST_USE struct pd_error *pd_search_directories(const struct pd_file_search *search,
						   const char *directories);
