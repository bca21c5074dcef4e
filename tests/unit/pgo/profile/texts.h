/* Profiles as text, for tests to start from and to compare with. */
#pragma once
#include "pgo/profdata/read.h"
#include "pgo/profdata/write.h"
#include "unit/unit.h"

static inline struct pd_profile profile_of(const char *text)
{
	struct pd_profile profile = { 0 };
	assert_ok(pd_profile_read("p", pd_bytes_of(text), PD_PROFILE_WHOLE, &profile));
	return profile;
}

#define assert_profile(profile, expected)                                          \
	do {                                                                       \
		PD_SCOPED(pd_sink) sink_ = { 0 };                                  \
		assert_ok(pd_profile_write_text(profile, PD_ESCAPE_NONE, &sink_)); \
		assert_wrote(&sink_, expected);                                    \
	} while (0)
