/*
 * Fetching a build's files from the debuginfod servers that DEBUGINFOD_URLS names. elfutils' client
 * brings libcurl and a TLS library with it, which take longer to load than most runs take in all.
 * So it is loaded only when there is something to fetch.
 */
#pragma once
#include "base/bytes.h"
#include "base/error.h"

enum pd_build_file {
	PD_BUILD_DEBUG_FILE,
	PD_BUILD_EXECUTABLE, /* or shared library */
};

/** Whether any server is named. */
bool pd_debuginfod_is_set(void);

/**
 * Returns the path, to be freed, of the file in the client's cache, after checking that it is an
 * ELF file with that build ID. Otherwise it returns NULL, and warns unless the servers simply lack
 * the file. `wanted_for` is the path that warnings name.
 */
char *pd_debuginfod_fetch(enum pd_build_file kind, struct pd_bytes build_id, const char *wanted_for,
			  const struct pd_reporter *reporter);
