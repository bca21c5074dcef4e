/* Looks for the file that a recording names by its path and its build ID. */
#pragma once
#include "binary/binary.h"
#include "pgo/samples/identity.h"

struct pd_found_file {
	char *path;	      /* to be freed; NULL if the file was not found */
	bool has_other_build; /* a file with another build ID is at the recorded path */
};

/**
 * Tries the path, perf's build-ID cache, and each debug directory: by build ID, as the root of the
 * path, and as its folder. Only a file that has the ID and its code is taken, and a stripped
 * one only if there is no other. If there is none, it asks the debuginfod servers.
 */
PD_MUST_USE struct pd_error *pd_search_by_build_id(const char *path, const struct pd_build_id *id,
						   const struct pd_binary_options *options,
						   struct pd_found_file *ret);

/**
 * Opens a file that the user did not name. *ret stays NULL unless it is an ELF file with its code,
 * and that is no error.
 */
PD_MUST_USE struct pd_error *pd_open_if_binary(const char *path,
					       const struct pd_binary_options *options,
					       struct pd_binary **ret);
