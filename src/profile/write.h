/* A profile as text. The order is LLVM's, so that equal profiles give equal bytes. */
#pragma once
#include "base/error.h"
#include "base/sink.h"
#include "profile/profile.h"

PD_MUST_USE struct pd_error *pd_profile_write(const struct pd_profile *profile,
					      struct pd_sink *sink);

/** A context profile as "outer;inner TOTAL" lines, for flame graphs. Call sites are merged. */
PD_MUST_USE struct pd_error *pd_profile_write_folded(const struct pd_profile *profile,
						     bool demangle, struct pd_sink *sink);
