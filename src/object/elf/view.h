/*
 * A libelf handle, for libdw, that holds some of a file's sections decompressed and relocated.
 * libdw cannot have the file's own handle: it decompresses in place and knows neither zstd nor
 * relocations.
 */
#pragma once
#include "object/elf/file.h"

struct pd_elf_view {
	Elf *handle;

	/* private */
	int fd;
	PD_VEC(char) names;
};

/** The sections' names and bytes are borrowed. `ret` may be deinitialised even after a failure. */
PD_MUST_USE struct pd_error *pd_elf_view_open(const struct pd_elf *elf,
					      const struct pd_section *sections, size_t count,
					      struct pd_elf_view *ret);
/** Once libdw has the handle, so that many views need no more descriptors than one. */
void pd_elf_view_close_path(struct pd_elf_view *view);
/** Also takes a zero-initialised view. */
void pd_elf_view_deinit(struct pd_elf_view *view);
