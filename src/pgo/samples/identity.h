/* Decides whether a file that a recording names is the binary: by build ID, or else by name. */
#pragma once
#include "object/elf/file.h"
#include "pgo/perf/names.h"

/** Ordered from the least like the binary to the most. */
enum pd_file_kind {
	PD_FILE_OTHER,
	PD_FILE_ANONYMOUS,   /* memory without a file, which the binary's code may be copied to */
	PD_FILE_OTHER_BUILD, /* it has the binary's name and another build ID */
	PD_FILE_SAME_NAME,   /* it has the binary's name, and one of the two has no build ID */
	PD_FILE_SAME_ID,
};

static inline bool pd_is_the_binary(enum pd_file_kind kind)
{
	return kind >= PD_FILE_SAME_NAME;
}

/** What the binary is recognised by. */
struct pd_identity {
	const char *names[2]; /* the paths that it may have run under, or NULL */
	bool has_full_path; /* --mapped-as gave a whole path; otherwise only base names are compared
			     */
	struct pd_bytes build_id;
	bool is_kernel;

	/* private */
	char *real_path;
};

/** `mapped_as` is borrowed, and may be NULL. */
PD_MUST_USE struct pd_error *pd_identity_init(const struct pd_elf *elf, const char *mapped_as,
					      struct pd_identity *ret);
void pd_identity_deinit(struct pd_identity *identity);

enum pd_file_kind pd_identify_file(const struct pd_identity *identity,
				   const struct pd_recorded_names *files, uint32_t file);

/** Empty if the recording has none for the file. */
struct pd_bytes pd_recorded_build_id(const struct pd_recorded_names *files, uint32_t file);
