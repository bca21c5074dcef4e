/* Writes a profile as LLVM does. Each writer sorts its lists, which changes no index. */
#pragma once
#include "base/error.h"
#include "base/escape.h"
#include "pgo/profile/profile.h"

/**
 * Refuses a profile that clang would read differently from text, and says what would be lost.
 * Messages name `path`.
 */
PD_MUST_USE struct pd_error *pd_profile_require_fits_text(const struct pd_profile *profile,
							  const char *path);

/**
 * Writes the text form, with as much of the profile as that can hold. Escape names only for a
 * terminal, since LLVM reads them as they are.
 */
PD_MUST_USE struct pd_error *pd_profile_write_text(struct pd_profile *profile,
						   enum pd_escape escape, struct pd_sink *sink);

/** Writes the extensible binary form, with the profile's flags and symbol list. */
PD_MUST_USE struct pd_error *pd_profile_write_binary(struct pd_profile *profile, const char *path,
						     struct pd_sink *sink);

/**
 * Writes a context profile as "outer;inner TOTAL" lines, for flame graphs. Call sites are merged.
 */
PD_MUST_USE struct pd_error *pd_profile_write_folded(const struct pd_profile *profile,
						     bool demangle, struct pd_sink *sink);
