/*
 * An ELF file that exists only as a libelf handle, built from sections in memory, to be given to
 * libdw. libdw cannot be given the real file's handle: it decompresses in place, and knows neither
 * zstd nor relocations.
 */
#pragma once
#include "base/sink.h"
#include "object/elf/file.h"

struct pd_memory_elf {
	Elf *handle;

	/* private */
	int fd;
	struct pd_sink names; /* the table of section names */
};

/**
 * Makes the handle. The sections' names and bytes are borrowed. `ret` may be deinitialised even
 * after a failure.
 */
PD_MUST_USE struct pd_error *pd_memory_elf_open(const struct pd_elf *elf,
						const struct pd_section *sections, size_t count,
						struct pd_memory_elf *ret);
/**
 * Closes the file descriptor, which libdw needs only while it opens the handle. A program with
 * thousands of split units would otherwise run out of descriptors.
 */
void pd_memory_elf_close_path(struct pd_memory_elf *image);
/** Frees the handle. It accepts a zero-initialised struct. */
void pd_memory_elf_deinit(struct pd_memory_elf *image);
