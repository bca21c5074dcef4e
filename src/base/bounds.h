/*
 * The limits that keep time and memory bounded on any input. Each is far above real use, and
 * probedump-performance(7) states those that users can meet. Constants that only tune speed, or
 * that a format dictates, stand beside their code.
 *
 * Input that exceeds a limit of this first group is refused.
 */
#pragma once

#define PD_MAX_INLINE_DEPTH 1024
#define PD_MAX_NAME_BYTES (1u << 20)
#define PD_MAX_LINE_BYTES (16u << 20)
#define PD_MAX_YAML_DEPTH 64
/* The functions that share one name, times the different records of that name. */
#define PD_MAX_NAMESAKE_PAIRS (16u << 20)
#define PD_MAX_BLOCK_PROBES 65536 /* probes that one entry of a BOLT profile stands for */
#define PD_MAX_JOBS 256
#define PD_MAX_COPIES 256 /* copies that an address map makes of one probe */
/* The digits of a threshold of --fail-if. With two more for a percentage, they fit in 128 bits. */
#define PD_MAX_THRESHOLD_DIGITS 36
/* Other edits of one file that may finish while an edit waits for its turn. */
#define PD_MAX_EDITS_AHEAD 10000
/* The mmap, fork and exec events in one perf.data. */
#define PD_MAX_PROCESS_EVENTS (16u << 20)
/* The size of the list of events, or of build IDs, in one perf.data. */
#define PD_MAX_PERF_HEADER_BYTES (64u << 20)
/*
 * The share of a recording that may contradict the instructions of a binary. Hardware reports a few
 * wrong branches; another build makes most of them wrong.
 */
#define PD_MAX_MISMATCH_PERCENT 1

/*
 * A compressed section may always inflate to PD_FREE_INFLATED_BYTES. Above that it may grow by a
 * factor of PD_MAX_INFLATION, but never beyond PD_MAX_INFLATED_BYTES.
 */
#define PD_FREE_INFLATED_BYTES (64ull << 20)
#define PD_MAX_INFLATION 256
#define PD_MAX_INFLATED_BYTES (16ull << 30)
/* What the decoder of a kernel module in xz may use. xz -9 needs 65 MiB. */
#define PD_MAX_XZ_MEMORY (256ull << 20)

/*
 * Symbols can share their names, so the string table does not bound the work on them. Together the
 * names may be as long as the first of these, plus the table's size times the second.
 */
#define PD_FREE_SYMBOL_NAME_BYTES (256ull << 20)
#define PD_MAX_SYMBOL_NAME_SHARING 16

/* Past the following limits, nothing is refused, but less is read or reported. */
#define PD_MAX_SEGMENTS 256
#define PD_MAX_MANGLED_BYTES 8192 /* libiberty keeps a name's parts on the stack */
#define PD_MAX_NAMED_MISSES 5
#define PD_MAX_DWARF_WARNINGS 3
/* The rounds of --fix-profile. A rename in one round can confirm another in the next. */
#define PD_MAX_RENAME_ROUNDS 8
/* Functions that are compared with a missing one. Small ones share checksums by the thousand. */
#define PD_MAX_RENAME_CANDIDATES 16
/* To align a stale function's calls: their number in the profile times that in the build. */
#define PD_MAX_CALL_PAIRS (1u << 24)
#define PD_MAX_ALIASES 4096 /* names of one address, or symbols of one name, that are compared */
/* The aliases at one address that are searched for one whose size covers a later address. */
#define PD_MAX_ALIASES_SEARCHED 64
/* How many earlier symbol starts are tried to find the function that holds an address. */
#define PD_MAX_NESTED_SYMBOLS 4
/* Suffixes that are removed from a symbol's name to find its source function. */
#define PD_MAX_SUFFIXES 8
#define PD_MAX_EXAMPLES 3 /* examples that --verify keeps of each finding */
/* Bytes of data in a function that decoding skips. After more, it restarts from a branch target. */
#define PD_MAX_SKIPPED_DATA 256
/* The size that XRay's sleds and padding can give to a function without code of its own. */
#define PD_MAX_EMPTY_FUNCTION 80
/* How many branch targets decoding restarts from, to find the instruction of one probe. */
#define PD_MAX_RESWEEPS 64
#define PD_MAX_BRANCH_PADDING 64 /* bytes between a call probe and its aligned call */
#define PD_MAX_VTABLE_SLOTS 1024
#define PD_MAX_JUMP_TABLE 4096 /* entries */
/* The estimate does not balance the flow at a block that keeps more neighbours than this. */
#define PD_MAX_FLOW_NEIGHBOURS 32
/* Steps of the search for the frames that tail calls took off call stacks. */
#define PD_MAX_TAIL_CALL_STEPS (1u << 28)
#define PD_MAX_RECURSION_PERIOD 128 /* calls in a cycle that is compressed */
#define PD_MAX_SAMPLE_FRAMES 8192   /* per sample; the innermost are kept */
#define PD_MAX_SAMPLE_BRANCHES 4096 /* per sample; the newest are kept */
/* Bytes of samples from a pipe that are queued, because older records may still arrive. */
#define PD_MAX_ROUND_BYTES (48u << 20)

/* Bytes of a function that placement decodes. A larger one is matched by its size alone. */
#define PD_MAX_DECODED_FUNCTION (1u << 28)
/* The bytes that are decoded of a PLT stub or a veneer, and the veneers followed from one call. */
#define PD_MAX_STUB_BYTES 32
#define PD_MAX_VENEERS 4
/* Versions that a file requires of other files' symbols. Any more are not read. */
#define PD_MAX_NEEDED_VERSIONS 1024
/* Calls that the estimate may insert between two frames of a call stack. */
#define PD_MAX_HIDDEN_CALLS 8
/* Output blocks that BOLT makes of one input block. A promoted call adds two for each target. */
#define PD_MAX_BOLT_BLOCK_PARTS 64
/* Symbols with a new name after BOLT, which are matched by comparing their code. */
#define PD_MAX_RENAMED_SYMBOLS 64
/* Instructions that are searched for the calls that BOLT made of one indirect call. */
#define PD_MAX_PROMOTION_STEPS 65536

/* How much the text of a report shows. Its JSON has everything. */
#define PD_MAX_SHOWN_CHANGES 20 /* functions that --diff lists */
#define PD_MAX_SHOWN_INLINEES 4 /* inlined functions under each of those */
#define PD_MAX_SHOWN_LOSSES 10	/* functions, or source files, that --check-profile lists */
#define PD_MAX_SHOWN_CHOICES 8	/* events or files of a recording that a message lists */
#define PD_MAX_SHOWN_CALLS 5	/* calls that differ, in each function that it lists */
#define PD_MAX_SHOWN_EDITS 20	/* changed stats that the summary of an edit lists */
/* Files in a ranking in Markdown, since the length of a review comment is limited. */
#define PD_MAX_SHOWN_FILES 30

/* Placement does no more work than this. Past it, a record stays a guess or unresolved. */

/* The work that may be spent on ambiguous names. The file's size is added to it. */
#define PD_FREE_NAMESAKE_WORK (256ull << 20)
/* Gaps between symbols. With more, they are data or stripped code, and not weak functions. */
#define PD_MAX_CODE_GAPS 1024
/* The bytes between functions are read only in a file with at most this many symbols. */
#define PD_MAX_PADDED_SYMBOLS 65536
/* Symbols of one name that are tried as the function of a chained record. */
#define PD_MAX_CHAIN_SYMBOLS 32
/* Records that are examined around the place where a chain may end. */
#define PD_MAX_BORDER_RECORDS 64
/* Functions of one name in DWARF that are compared. With more, the record counts as live. */
#define PD_MAX_DEAD_BODIES 64
#define PD_MAX_DEAD_COMPARISONS (1u << 22) /* steps in fitting unresolved records to code */
