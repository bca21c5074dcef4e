#include "pgo/profdata/kind.h"

/* "SPROF42" in ULEB128, after the byte that gives the format. */
#define SPROF42 "\xd0\xb1\xf4\xc9\x94\xa8\x53"

static const struct {
	const char *start;
	enum pd_profile_kind kind;
} signatures[] = {
	{ "\x84\xe4" SPROF42, PD_KIND_SAMPLE_EXTENSIBLE },
	{ "\xff\xe5" SPROF42, PD_KIND_SAMPLE_PLAIN },
	{ "\x82\xe4" SPROF42, PD_KIND_SAMPLE_COMPACT },
	{ "\x81rforpl\xff", PD_KIND_INSTRUMENTATION },
	{ "\x81Rforpl\xff", PD_KIND_INSTRUMENTATION },
	{ "\xfflprofr\x81", PD_KIND_INSTRUMENTATION },
	{ "\xfflprofR\x81", PD_KIND_INSTRUMENTATION },
	{ "# IR level Instrumentation", PD_KIND_INSTRUMENTATION },
	{ "# CSIR level Instrumentation", PD_KIND_INSTRUMENTATION },
	{ ":ir", PD_KIND_INSTRUMENTATION },
	{ ":fe", PD_KIND_INSTRUMENTATION },
	{ ":csir", PD_KIND_INSTRUMENTATION },
	{ "\xfflprofi\x81", PD_KIND_INDEXED },
	{ "adcg*", PD_KIND_GCOV },
	{ "\x81rforpm\xff", PD_KIND_MEMPROF_RAW },
	{ "---", PD_KIND_YAML },
	{ "PERFILE2", PD_KIND_PERF_DATA },
	{ "\x1f\x8b", PD_KIND_COMPRESSED },
	{ "\xfd\x37zXZ", PD_KIND_COMPRESSED },
	{ "\x28\xb5\x2f\xfd", PD_KIND_COMPRESSED },
	{ "\177ELF", PD_KIND_ELF },
	{ "\xff\xfe", PD_KIND_UTF16 },
	{ "\xfe\xff", PD_KIND_UTF16 },
};

/* These four letters could also start a function's name, but then no NUL would follow. */
static bool is_gcov(struct pd_bytes image)
{
	const struct pd_bytes head = pd_bytes_head(image, 64);
	return (pd_bytes_starts(head, "adcg") || pd_bytes_starts(head, "gcda") ||
		pd_bytes_starts(head, "oncg") || pd_bytes_starts(head, "gcno")) &&
	       memchr(head.data, 0, head.size);
}

enum pd_profile_kind pd_profile_kind(struct pd_bytes image)
{
	for (size_t i = 0; i < PD_COUNT(signatures); i++) {
		if (pd_bytes_starts(image, signatures[i].start))
			return signatures[i].kind;
	}
	struct pd_bytes first_line, rest;
	pd_bytes_cut(pd_bytes_head(image, 4096), "\n", &first_line, &rest);
	if (pd_bytes_starts(rest, "# Func Hash:"))
		return PD_KIND_INSTRUMENTATION;
	return is_gcov(image) ? PD_KIND_GCOV : PD_KIND_UNKNOWN;
}

const char *pd_profile_kind_name(enum pd_profile_kind kind)
{
	static const char *const names[] = {
		[PD_KIND_UNKNOWN] = "of an unknown kind",
		[PD_KIND_SAMPLE_EXTENSIBLE] = "a sample profile",
		[PD_KIND_SAMPLE_PLAIN] = "a sample profile",
		[PD_KIND_SAMPLE_COMPACT] = "a sample profile in the compact binary form",
		[PD_KIND_INSTRUMENTATION] = "an instrumentation profile",
		[PD_KIND_INDEXED] = "an indexed instrumentation or MemProf profile",
		[PD_KIND_GCOV] = "a gcov file, as GCC's profiles are",
		[PD_KIND_MEMPROF_RAW] = "a raw MemProf profile",
		[PD_KIND_YAML] = "YAML, as MemProf's and BOLT's profiles are",
		[PD_KIND_PERF_DATA] = "a perf.data recording",
		[PD_KIND_COMPRESSED] = "compressed with gzip, xz or zstd",
		[PD_KIND_ELF] = "an ELF file",
		[PD_KIND_UTF16] = "in UTF-16",
	};
	return names[kind];
}
