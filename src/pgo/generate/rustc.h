/* What rustc can use of a profile, and the flags that a build needs for it. */
#pragma once
#include "pgo/samples/binaries.h"

/* Cargo strips a release build unless its profile asks for debug info, whatever RUSTFLAGS say. */
#define PD_RUSTC_DEBUG_FLAGS \
	"rustc's -g -Zdebug-info-for-profiling, and with cargo set debug = true in [profile.release]"
#define PD_RUSTC_PROBE_FLAGS \
	"-g -Cno-prepopulate-passes -Cpasses='pseudo-probe default<O3>' -Zinline-mir=no"

/**
 * Whether the file is a linked one whose Rust functions got their probes after they were optimised,
 * or without debug info. rustc cannot use a profile by such probes.
 */
PD_MUST_USE struct pd_error *pd_has_late_probes(struct pd_binary *binary, bool *ret);

/**
 * For the binaries whose samples are listed: sets `*by_lines` if their probes are late, and refuses
 * if rustc could use next to nothing of their profile. It leaves other compilers' binaries alone.
 */
PD_MUST_USE struct pd_error *pd_choose_lines_or_probes_for_rustc(struct pd_samples *const *list,
								 size_t count, bool *by_lines);
