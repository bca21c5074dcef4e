/* Reads LLVM's sample profiles, text and binary. probedump-formats(5) describes them. */
#pragma once
#include "base/error.h"
#include "pgo/profile/profile.h"

#define PD_UNTERMINATED_PROFILE \
	"the last line has no newline, so the profile may be cut short; make or copy it again or, if it is whole, add the newline"

enum pd_profile_detail {
	PD_PROFILE_WHOLE,
	/* Frames only. Body lines and call targets, the bulk, are checked but not kept. */
	PD_PROFILE_OUTLINE,
};

/**
 * Adds the file to `profile`, which keeps no pointer into `image`. For another kind of file, the
 * error says which kind it is.
 */
PD_MUST_USE struct pd_error *pd_profile_read(const char *path, struct pd_bytes image,
					     enum pd_profile_detail detail,
					     struct pd_profile *profile);

/* The readers that it chooses between. For the binary one, `image` must have the magic number. */
PD_MUST_USE struct pd_error *pd_profile_read_text(const char *path, struct pd_bytes image,
						  enum pd_profile_detail detail,
						  struct pd_profile *profile);
PD_MUST_USE struct pd_error *pd_profile_read_binary(const char *path, struct pd_bytes image,
						    bool is_extensible,
						    enum pd_profile_detail detail,
						    struct pd_profile *profile);
