/*
 * Tells apart the many files that are called a profile, so that an error can say which one it got.
 */
#pragma once
#include "base/bytes.h"

enum pd_profile_kind {
	PD_KIND_UNKNOWN, /* nothing marks it: it may be a sample profile in text */
	PD_KIND_SAMPLE_EXTENSIBLE,
	PD_KIND_SAMPLE_PLAIN,
	PD_KIND_SAMPLE_COMPACT,
	PD_KIND_INSTRUMENTATION,
	PD_KIND_INDEXED, /* instrumentation or MemProf: they share the container */
	PD_KIND_GCOV,
	PD_KIND_MEMPROF_RAW,
	PD_KIND_YAML,
	PD_KIND_PERF_DATA,
	PD_KIND_COMPRESSED,
	PD_KIND_ELF,
	PD_KIND_UTF16,
};

enum pd_profile_kind pd_profile_kind(struct pd_bytes image);
/** A phrase that completes "FILE is ...", such as "a raw MemProf profile". */
const char *pd_profile_kind_name(enum pd_profile_kind kind);
