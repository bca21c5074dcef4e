/* Reads bytes of perf.data by offset, whether it is a file or a pipe. */
#pragma once
#include <stdio.h>

#include "base/lines.h"

struct pd_perf_source {
	const char *path;
	uint64_t size; /* 0 for a pipe */

	/* private */
	struct pd_bytes head; /* the first bytes, which were read to recognise the format */
	int fd;		      /* -1 if `head` is the whole input */
	uint64_t base;	      /* the offset in `fd` at which the recording starts */
	FILE *copy;	      /* the temporary file, if the pipe was copied */
};

/** Makes a source of `input`, which is borrowed. No line may have been taken from it. */
struct pd_perf_source pd_perf_source_of(const struct pd_lines *input);
void pd_perf_source_deinit(struct pd_perf_source *source);

/** Copies a pipe to a temporary file, so that it can be read in any order. */
PD_MUST_USE struct pd_error *pd_perf_source_spool(struct pd_perf_source *source);

/** Reads `size` bytes, or as many as there are. A pipe must be read in order. */
PD_MUST_USE struct pd_error *pd_perf_source_read(const struct pd_perf_source *source,
						 uint64_t offset, uint8_t *buffer, size_t size,
						 size_t *got);

/** The error for a damaged recording: "FILE: offset 0xN: WHAT", and advice. */
PD_MUST_USE __attribute__((returns_nonnull)) struct pd_error *
pd_perf_damage(const char *path, uint64_t offset, const char *what);
