#include "probes/records/placement.h"

static const struct {
	const char *name, *advice;
} reasons[PD_REASON_COUNT] = {
	[PD_NO_REASON] = { "none", "" },
	[PD_NO_SYMBOL] = { "no-symbol",
			   "no symbol has the function's name, as after strip or a rename; use the linker's output, built with -g, or name it with --debug-file or --probes-from" },
	[PD_OVERRIDDEN] = { "overridden",
			    "another function of that name has the symbol, and this one may be a static function that strip left without its own; use the linker's output, or name it with --debug-file or --probes-from" },
	[PD_AMBIGUOUS] = { "ambiguous",
			   "several functions have that name and nothing tells them apart; build with -g and -funique-internal-linkage-names, giving each source file a different path" },
	[PD_TOO_LARGE] = { "too-large",
			   "offsets lie beyond the end of the function of that name, which was probably replaced by one without probes, or split by -fsplit-machine-functions or -fbasic-block-sections" },
	[PD_DISCARDED] = { "discarded",
			   "the linker removed the code and kept its probes, at address 0" },
	[PD_NOT_CODE] = { "not-code",
			  "the symbol is not in an executable section, as with the function descriptors of PowerPC ELFv1, for which clang's offsets are wrong" },
	[PD_BY_ORDER] = { "by-order",
			  "several functions have that name, and only their order tells them apart, which a partial link can change; build with -g and -funique-internal-linkage-names" },
	[PD_BY_SIZE] = { "by-size",
			 "several functions had that name, one symbol is left, and the best fit was taken; build with -g, or link with -ffunction-sections and --gc-sections" },
	[PD_SPLIT] = { "split",
		       "the function was split (-fsplit-machine-functions or -fbasic-block-sections), for which clang 16 to 19 write wrong offsets, some beyond the function's end; build without splitting" },
	[PD_RELAXED] = { "relaxed",
			 "clang 16 to 19 write RISC-V offsets from before linker relaxation, so they can be too high, even beyond the function's end; build with clang 22 and -mno-relax" },
	[PD_MIXED_ENCODING] = { "mixed-encoding",
				"objects of clang 15 or older and of clang 16 or newer were linked together, and both encodings fit; build with one of them" },
};

const char *pd_reason_name(enum pd_reason reason)
{
	return reasons[reason].name;
}

const char *pd_reason_advice(enum pd_reason reason)
{
	return reasons[reason].advice;
}

const char *pd_placement_name(enum pd_placement placement)
{
	static const char *const names[] = { "exact", "guess", "unresolved", "deleted" };
	return names[placement];
}
