/* Reads LLVM's sample profiles, text and binary. probedump-formats(5) describes them. */
#pragma once
#include "base/error.h"
#include "pgo/profile/profile.h"

enum pd_profile_detail {
	PD_PROFILE_WHOLE,
	/* Frames only. Body lines and call targets, the bulk, are checked but not kept. */
	PD_PROFILE_OUTLINE,
};

/** Adds the file to `profile`, which keeps nothing of `image`. Other kinds of file are named. */
PD_MUST_USE struct pd_error *pd_profile_read(const char *path, struct pd_bytes image,
					     enum pd_profile_detail detail,
					     struct pd_profile *profile);

/* Its two halves. `image` must have the magic number of the binary form that is named. */
PD_MUST_USE struct pd_error *pd_profile_read_text(const char *path, struct pd_bytes image,
						  enum pd_profile_detail detail,
						  struct pd_profile *profile);
PD_MUST_USE struct pd_error *pd_profile_read_binary(const char *path, struct pd_bytes image,
						    bool is_extensible,
						    enum pd_profile_detail detail,
						    struct pd_profile *profile);
