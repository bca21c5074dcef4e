#include "lookup/miss.h"

static const struct {
	const char *name, *advice;
} misses[PD_MISS_COUNT] = {
	[PD_MISS_BETWEEN_PROBES] = { "between-probes",
				     "most instructions have none; --nearest answers with those of its block" },
	[PD_MISS_NO_CALL] = { "no-call",
			      "no call with a probe returns there, and only x86 code has such probes; add --nearest for the block that it returns to" },
	[PD_MISS_EMPTY_RANGE] = { "empty-range",
				  "the range has none; --nearest with its start answers with those of its block" },
	[PD_MISS_NO_FUNCTION] = { "no-function",
				  "no function symbol holds it, as in the PLT; for a stripped file, give --debug-file" },
	[PD_MISS_OUTSIDE_CODE] = { "outside-code",
				   "it is outside the file's code; for addresses of a process, give its mapping as --load-address=ADDR@OFFSET" },
	[PD_MISS_OTHER_MAPPING] = { "other-mapping",
				    "by --load-address it is outside the file's code; it may be of a library or the kernel" },
	[PD_MISS_OTHER_MODULE] = { "other-module",
				   "it is in the kernel module that it names or, if it names none, in vmlinux; give that file" },
	[PD_MISS_OTHER_BUILD] = { "other-build",
				  "the function's size or the build ID shows that another build printed it; give the file that ran" },
	[PD_MISS_UNKNOWN_NAME] = { "unknown-name",
				   "no function has that name; --descriptors lists them" },
	[PD_MISS_NO_SYMBOL] = { "no-symbol",
				"the function has no symbol to count from, as when it is always inlined; give its name alone, or FUNCTION:INDEX" },
	[PD_MISS_NO_PROBES] = { "no-probes",
				"the function has no placed probe; --tree --function=NAME shows any others, and -fpseudo-probe-for-profiling makes them" },
	[PD_MISS_NO_INDEX] = { "no-index",
			       "the function has no placed probe of that index; --tree --function=NAME lists its probes" },
	[PD_MISS_NO_DWARF] = { "no-dwarf",
			       "no function has that name, and no DWARF gives source lines; build with -g, or give --debug-file" },
	[PD_MISS_UNKNOWN_SOURCE] = { "unknown-source",
				     "no function or source file has that name; --probes shows them" },
	[PD_MISS_NO_CODE] = { "no-code",
			      "no instruction is of that line; try a neighbouring line, or the function's name" },
	[PD_MISS_LINE_WITHOUT_PROBE] = { "line-without-probe",
					 "no instruction of that line has one; --nearest answers with those of their blocks" },
	[PD_MISS_BAD_QUERY] = { "bad-query",
				"give ADDR, FROM-TO, NAME[+OFFSET], FUNCTION:INDEX or SOURCE:LINE" },
};

const char *pd_miss_name(enum pd_miss miss)
{
	return misses[miss].name;
}

const char *pd_miss_advice(enum pd_miss miss)
{
	return misses[miss].advice;
}
