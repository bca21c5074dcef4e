/* What the fuzz targets share. They run from the top folder, after their seeds are made. */
#pragma once
#include <stdio.h>

#include "binary/binary.h"
#include "report/listing/printer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/** Whether there was no error. */
static inline bool succeeds(struct pd_error *error)
{
	const bool is_none = !error;
	pd_error_destroy(error);
	return is_none;
}

static inline int discard(void *context, struct pd_bytes bytes)
{
	(void)context;
	(void)bytes;
	return 0;
}

static inline struct pd_sink discarding_sink(void)
{
	return (struct pd_sink){ .drain = discard, .batch = 4096 };
}

static inline struct pd_section section_of(const uint8_t *data, size_t size)
{
	return (struct pd_section){
		.path = "input", .name = ".section", .data = data, .size = size
	};
}

/** A program that the target's seed script built. It stays open. */
static inline struct pd_binary *fixed_program(const char *path)
{
	static struct pd_binary *binary;
	const struct pd_binary_options options = { .jobs = 1 };
	if (!binary && !succeeds(pd_binary_open(path, &options, &binary))) {
		fprintf(stderr, "%s is missing; run this target with scripts/fuzz\n", path);
		abort();
	}
	return binary;
}

/** False if the binary has no readable probes. */
static inline bool listing_of(struct pd_binary *binary, struct pd_listing *ret)
{
	*ret = (struct pd_listing){ .names = pd_binary_names(binary), .jobs = 1 };
	return succeeds(pd_binary_probes(binary, &ret->probes));
}
