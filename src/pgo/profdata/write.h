/* Writes a profile as LLVM does. Each writer sorts its lists, which changes no index. */
#pragma once
#include "base/error.h"
#include "base/escape.h"
#include "pgo/profile/profile.h"

/**
 * The text form. Escape names only for a terminal, since LLVM reads them as they are. It warns of
 * all that text cannot hold, and refuses a name that would break a line. Messages name `path`.
 */
PD_MUST_USE struct pd_error *pd_profile_write_text(struct pd_profile *profile, const char *path,
						   const struct pd_reporter *reporter,
						   enum pd_escape escape, struct pd_sink *sink);

/** The extensible binary form, with the profile's flags and symbol list. */
PD_MUST_USE struct pd_error *pd_profile_write_binary(struct pd_profile *profile, const char *path,
						     const struct pd_reporter *reporter,
						     struct pd_sink *sink);

/** A context profile as "outer;inner TOTAL" lines, for flame graphs. Call sites are merged. */
PD_MUST_USE struct pd_error *pd_profile_write_folded(const struct pd_profile *profile,
						     bool demangle, struct pd_sink *sink);
