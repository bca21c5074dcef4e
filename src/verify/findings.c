#include "verify/findings.h"

#define FROM_ORIGINAL "take the probes from the linker's output with --probes-from=ORIGINAL"
#define FROM_DEBUG_FILE \
	"; a debug file counts if it is named with --debug-file or --debug-file-directory"
#define STALE_ADDRESS \
	"the code moved and the probes did not follow, or clang 16 to 19 split the function and wrote wrong offsets"
#define CORRECT_ADDRESS \
	"if a tool moved the code, give its map with --relocate; otherwise build without -fsplit-machine-functions and -fbasic-block-sections"
#define NO_PROBES "llvm-strip or eu-strip removed it, or the build has no probes"
#define AFTER_BOLT "run BOLT with --enable-bat, then --probes-from=ORIGINAL"

static const struct pd_finding_text texts[PD_FINDING_KINDS] = {
	[PD_FOUND_NO_PROBES] = { "no-probes", "section", NO_PROBES,
				 FROM_ORIGINAL
				 ", or compile with -g -fpseudo-probe-for-profiling" },
	[PD_FOUND_MALFORMED] = { "malformed-section", "section", "a tool damaged it",
				 FROM_ORIGINAL ", or build the file again" },
	[PD_FOUND_MISLOADED] = { "misloaded", "section",
				 "the loader is told another place than the section table gives, as after objcopy --change-addresses; the program will crash",
				 "make the file again without that step" },
	[PD_FOUND_STRIPPED] = { "stripped", "record",
				"probes are counted from symbols and the file has no .symtab, so its profile would be empty",
				"use --pin before strip, or " FROM_ORIGINAL FROM_DEBUG_FILE },
	[PD_FOUND_LOST_SYMBOL] = { "lost-symbol", "record",
				   "the code is there, or may be, but its symbol was renamed or removed, as by objcopy or strip",
				   "use --pin before that step, or " FROM_ORIGINAL
				   "; if the linker removed the function, build with -g, whose DWARF shows that" },
	[PD_FOUND_AMBIGUOUS] = { "ambiguous", "record",
				 "several functions have its name and nothing tells them apart, so its probes have no address",
				 "build with -g and -funique-internal-linkage-names, giving each source file a different path" },
	[PD_FOUND_BAD_OFFSETS] = { "bad-offsets", "record",
				   "the offsets do not fit the function, as when clang 16 to 19 split it",
				   "build without -fsplit-machine-functions and -fbasic-block-sections" },
	[PD_FOUND_RELAXED] = { "relaxed-offsets", "record",
			       "clang 16 to 19 write RISC-V offsets from before the linker's relaxation, and the file does not say whether that took place",
			       "build with clang 22 and -mno-relax" },
	[PD_FOUND_OUTSIDE_CODE] = { "outside-code", "probe",
				    "the address is in no executable section: the code moved, or a map was wrong",
				    FROM_ORIGINAL ", or correct the map" },
	[PD_FOUND_OUTSIDE_FUNCTION] = { "outside-function", "probe",
					"the address is in another function: " STALE_ADDRESS,
					CORRECT_ADDRESS },
	[PD_FOUND_MID_INSTRUCTION] = { "mid-instruction", "probe",
				       "no instruction starts at the address: " STALE_ADDRESS,
				       CORRECT_ADDRESS },
	[PD_FOUND_NOT_A_CALL] = { "not-a-call", "probe",
				  "a call probe is on no call or jump: " STALE_ADDRESS,
				  CORRECT_ADDRESS },
	[PD_FOUND_WRONG_DISCRIMINATOR] = { "wrong-discriminator", "probe",
					   "DWARF names another call at the address: " STALE_ADDRESS,
					   CORRECT_ADDRESS },
	[PD_FOUND_UNCHECKED_BOLT] = { "unchecked-after-bolt", "function",
				      "BOLT misplaces the probes of constructors and destructors and can drop those of a function that it folds, and the symbols do not rule that out for this one",
				      AFTER_BOLT
				      "; if the file is stripped, its debug file may settle it" },
	[PD_FOUND_WRONG_NAME] = { "wrong-name", "descriptor",
				  "the name does not hash to the GUID, so the section was edited or damaged",
				  "build the file again" },
	[PD_FOUND_BAD_STAT] = { "bad-stat", "value", "it is not base64 of a 64-bit number",
				"replace it with --set-stat, or drop it with --remove-stat" },
	[PD_FOUND_LOST_PROBES] = { "lost-probes", "function",
				   "it was compiled with probes and has none left: the section was cut or edited, or --gc-sections dropped one that `ld -r` or clang 14 had joined with a dead function's",
				   FROM_ORIGINAL
				   ", or compile with -ffunction-sections and make partial links with lld" },
	[PD_FOUND_MOSTLY_DELETED] = { "mostly-deleted", "section",
				      "the code is there, but all or most of its functions have no probe left, as after a map with the wrong base, or --repair",
				      FROM_ORIGINAL ", or make the edit again from the original" },
	[PD_FOUND_REPEATED] = { "repeated-record", "record",
				"it is in the section twice, as when a tool appended to the section instead of replacing it, so its samples would count twice",
				FROM_ORIGINAL ", or build the file again" },
	[PD_FOUND_WRONG_INDEX] = { "wrong-index", "section",
				   "the index is damaged, or the file changed in a way that a look-up's quick check does not see",
				   "renew it with --add-index, or drop it with --remove-index" },
	[PD_FOUND_INCOMPLETE_DWARF] = { "incomplete-dwarf", "file",
					"a check needed DWARF that is damaged, or is in a .dwo or .dwp file that was not found, so lost or misplaced probes could go unseen",
					"put the .dwo files or the .dwp in place; if the DWARF is damaged, build the file again" },
	[PD_FOUND_STALE_INDEX] = { "stale-index", "section",
				   "look-ups set the index aside, since another tool changed the file or another version wrote it",
				   "renew it with --add-index, or drop it with --remove-index" },
	[PD_FOUND_DEAD_RECORD] = { "dead-record", "record",
				   "the linker removed or overrode the function and kept its probes, which LLVM's tools may put in another",
				   "--pin marks them deleted, and loses no probe of code that is there" },
	[PD_FOUND_UNCERTAIN] = { "uncertain", "record",
				 "its address is a guess, which every listing marks; --summary gives the cause",
				 "build with -g and -funique-internal-linkage-names, and with one version of clang" },
	[PD_FOUND_NEEDS_PIN] = { "needs-pin", "record",
				 "its symbol shares a name or has a version, so LLVM's tools misplace it",
				 "--pin stores the right addresses" },
	[PD_FOUND_DELETED] = { "deleted", "probe",
			       "a whole function's probes are deleted, and without all symbols the file cannot show that its code is gone too",
			       "verify before strip, or name the debug file" },
	[PD_FOUND_NO_DESCRIPTOR] = { "no-descriptor", "function",
				     "it has probes and no name or checksum, so profiles cannot hold it: clang writes none for some functions that it splits off or that LTO imports",
				     "if its samples matter, build without LTO or partial inlining" },
	[PD_FOUND_SEVERAL_CHECKSUMS] = { "several-checksums", "function",
					 "an inline function was compiled in different ways, a weak one was overridden, or static ones share the name; a profile can fit only one body",
					 "for an inline function, compile every file with the same macros, flags and clang; for a weak one none is needed; for static ones, keep -funique-internal-linkage-names and give each source file a different path" },
	[PD_FOUND_UNCHECKED] = { "instructions-unchecked", "file",
				 "it holds no code, as a debug file does, or the code is not x86 or AArch64",
				 "for a debug file, verify the program itself" },
	[PD_FOUND_UNDECODABLE] = { "undecodable", "probe",
				   "it is on or after data, or an instruction that the decoder does not know, such as one of APX, so it could not be checked",
				   "none is needed; `llvm-objdump -d FILE | probedump --annotate FILE` shows it in place" },
	[PD_FOUND_UNPROBED] = { "unprobed-function", "function",
				"it has a descriptor and code, but no probe: they were deleted or lost, it is naked, or the code is from an object without probes",
				"if its samples matter, compile every definition of it with probes, or " FROM_ORIGINAL },
	[PD_FOUND_NO_DEBUG_INFO] = { "no-debug-info", "function",
				     "it was compiled without -g, so it has no call probes or inline tree, and its profile will have no call targets",
				     "compile with -g" },
};

/* What replaces the cause and the remedy of a finding in some files. */
struct variant {
	const char *cause, *remedy;
};

static const struct variant with_rust[PD_FINDING_KINDS] = {
	[PD_FOUND_NO_PROBES] = { NO_PROBES, FROM_ORIGINAL
				 ", or compile Rust as probedump-rust(7) says, and C or C++ with -g -fpseudo-probe-for-profiling" },
	[PD_FOUND_NO_DESCRIPTOR] = { "it has no name or checksum, so a profile by probes cannot hold it: rustc inlined it before it added probes, as it does in the standard library",
				     "if its samples matter, build for a profile by lines, as probedump-rust(7) says" },
};

static const struct variant after_bolt[PD_FINDING_KINDS] = {
	[PD_FOUND_MALFORMED] = { "a tool damaged it, as BOLT 19 and 22 do if probes have discriminators",
				 AFTER_BOLT },
	[PD_FOUND_MISLOADED] = { "the loader is told another place than the section table gives, as after GNU objcopy or strip on BOLT's output; the program will crash",
				 "make the file again, editing it with probedump, llvm-objcopy or llvm-strip" },
	[PD_FOUND_OUTSIDE_CODE] = { "the address is in no executable section, where BOLT puts the probes of a function whose symbol it does not find",
				    AFTER_BOLT },
	[PD_FOUND_OUTSIDE_FUNCTION] = { "the address is in another function or counted from the wrong start, as BOLT leaves the probes of constructors and other aliases",
					AFTER_BOLT },
	[PD_FOUND_MID_INSTRUCTION] = { "no instruction starts at the address: BOLT moved the code and the probes did not follow",
				       AFTER_BOLT },
	[PD_FOUND_NOT_A_CALL] = { "a call probe is on no call or jump, as when BOLT 19 and 22 promote an indirect call; its targets will be missing from profiles",
				  AFTER_BOLT },
	[PD_FOUND_WRONG_DISCRIMINATOR] = { "DWARF names another call at the address, so the probe or the line table is stale",
					   "run BOLT with --update-debug-sections and --enable-bat, then --probes-from=ORIGINAL" },
	[PD_FOUND_LOST_PROBES] = { "it was compiled with probes and has none left, as when BOLT folds it into another function or does not find its symbol",
				   AFTER_BOLT },
};

struct pd_finding_text pd_finding_text(const struct pd_findings *findings,
				       enum pd_finding_kind kind)
{
	struct pd_finding_text text = texts[kind];
	const struct variant *variant = NULL;
	if (findings->is_after_bolt && after_bolt[kind].cause)
		variant = &after_bolt[kind];
	else if (findings->has_rust && with_rust[kind].cause)
		variant = &with_rust[kind];
	if (variant) {
		text.cause = variant->cause;
		text.remedy = variant->remedy;
	}
	return text;
}

void pd_findings_add(struct pd_findings *findings, enum pd_finding_kind kind,
		     struct pd_example example)
{
	if (kind == PD_FOUND_NOTHING)
		return;
	struct pd_finding *finding = &findings->by_kind[kind];
	if (finding->count++ >= PD_MAX_EXAMPLES)
		return;
	example.text = pd_arena_copy(&findings->text, example.text);
	findings->out_of_memory |= !example.text.data;
	finding->examples[finding->count - 1] = example;
}

uint32_t pd_findings_count(const struct pd_findings *findings, bool errors)
{
	uint32_t count = 0;
	for (enum pd_finding_kind kind = 0; kind < PD_FINDING_KINDS; kind++)
		count += findings->by_kind[kind].count && pd_finding_is_error(kind) == errors;
	return count;
}

void pd_findings_deinit(struct pd_findings *findings)
{
	pd_arena_deinit(&findings->text);
}
