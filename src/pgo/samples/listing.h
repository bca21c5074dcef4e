/* The files in which the recordings have samples, and why those of each were left out. */
#pragma once
#include "pgo/samples/binaries.h"

/** A file's samples in all the recordings. */
struct pd_listed_file {
	uint64_t samples, weight, left_out;
	uint32_t file; /* its first entry in the table, or PD_NONE for addresses in no file */
};

/** Zero-initialised is empty. */
struct pd_file_listing {
	const struct pd_binaries *binaries;
	PD_VEC(struct pd_listed_file) files; /* the one with the most weight first */
	uint64_t samples, weight;
};

PD_MUST_USE struct pd_error *pd_list_files(const struct pd_binaries *binaries,
					   struct pd_file_listing *ret);
void pd_file_listing_deinit(struct pd_file_listing *listing);

/** Looks on this machine for each of the listed files. */
PD_MUST_USE struct pd_error *pd_find_listed_files(struct pd_binaries *binaries,
						  const struct pd_file_listing *listing);

/** Words that complete "PATH, ..." with why samples in the file were not counted. */
const char *pd_why_left_out(const struct pd_binaries *binaries,
			    const struct pd_recorded_file *file);
