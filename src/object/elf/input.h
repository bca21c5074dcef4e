/* A path from the command line: one ELF file, or the members of a static archive, thin or not. */
#pragma once
#include "base/mapping.h"
#include "object/elf/file.h"

struct pd_input {
	const char *path;
	struct pd_mapping mapping;
	bool is_archive, is_thin;
	/* The caller may set this: then what is not ELF is passed over, and is not an error. */
	bool skips_other_files;

	/* For the writer of archives. */
	struct pd_bytes image;
	size_t member_offset, offset;	   /* of the last member's header, and of the next one's */
	struct pd_bytes index_name, index; /* of symbols; empty until one has been passed */

	/* private */
	struct pd_bytes long_names;
	bool is_done;
	struct pd_mapping member; /* of a thin archive */
};

/**
 * Opens the file at `path`, which is borrowed. A compressed kernel module is unpacked. `ret` may be
 * deinitialised even after a failure.
 */
PD_MUST_USE struct pd_error *pd_input_open(const char *path, struct pd_input *ret);
/** Like pd_input_open, for a file that is mapped already. It takes `mapping` over. */
void pd_input_take(const char *path, struct pd_mapping *mapping, struct pd_input *ret);
/** Like pd_input_open, for an image that is already in memory. It is borrowed. */
struct pd_input pd_input_over(const char *path, struct pd_bytes image);
void pd_input_deinit(struct pd_input *input);

/**
 * Opens the next ELF file, to be destroyed before the next call; *ret is NULL at the end. An
 * error concerns one member: call again to go on.
 */
PD_MUST_USE struct pd_error *pd_input_next(struct pd_input *input, struct pd_elf **ret);
