/* What probedump refuses. Each is far above real use and is stated in probedump(1). */
#pragma once

#define PD_MAX_INLINE_DEPTH 1024
#define PD_MAX_NAME_BYTES (1u << 20)
#define PD_MAX_LINE_BYTES (16u << 20)
#define PD_MAX_YAML_DEPTH 64
/* Functions of one name, times the different records of that name. */
#define PD_MAX_NAMESAKE_PAIRS (16u << 20)
#define PD_MAX_BLOCK_PROBES 65536 /* that one entry of a BOLT profile stands for */
#define PD_MAX_JOBS 256
#define PD_MAX_COPIES 256		  /* of one probe, by a map */
#define PD_MAX_THRESHOLD_DIGITS 36	  /* with the two of a percentage, they fit in 128 bits */
#define PD_MAX_EDITS_AHEAD 10000	  /* of one file, while an edit waits for its turn */
#define PD_MAX_PROCESS_EVENTS (16u << 20) /* mmap, fork and exec, in one perf.data */
#define PD_MAX_PERF_HEADER_BYTES (64u << 20) /* of its events, or of its build IDs */

/* A compressed section may grow to the first, or by the factor, but never beyond the last. */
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

/* Past these, nothing is refused, but less is read or said. */
#define PD_MAX_SEGMENTS 256
#define PD_MAX_MANGLED_BYTES 8192 /* libiberty keeps a name's parts on the stack */
#define PD_MAX_NAMED_MISSES 5
#define PD_MAX_DWARF_WARNINGS 3
#define PD_MAX_RENAME_ROUNDS 8	    /* of --fix-profile, in which one rename bears out the next */
#define PD_MAX_RENAME_CANDIDATES 16 /* small functions share checksums by the thousand */
#define PD_MAX_CALL_PAIRS \
	(1u << 24) /* of a stale function: its calls in the profile times those in the build */
#define PD_MAX_ALIASES 4096 /* names of one address, or symbols of one name, that are compared */
#define PD_MAX_ALIASES_SEARCHED \
	64 /* of one address, for a symbol whose size covers another address */
#define PD_MAX_NESTED_SYMBOLS                                                                      \
	4			 /* symbol starts below an address that are tried for its function \
				  */
#define PD_MAX_SUFFIXES 8	 /* removed from a symbol's name to find its source function */
#define PD_MAX_EXAMPLES 3	 /* of a finding */
#define PD_MAX_SKIPPED_DATA 256	 /* bytes in a function; more is passed by sweeping again */
#define PD_MAX_EMPTY_FUNCTION 80 /* bytes that sleds and padding can give one without code */
#define PD_MAX_RESWEEPS 64	 /* from branch targets, to find the instruction of one probe */
#define PD_MAX_BRANCH_PADDING 64 /* bytes between a call probe and its aligned call */
#define PD_MAX_VTABLE_SLOTS 1024
#define PD_MAX_JUMP_TABLE 4096	  /* entries */
#define PD_MAX_FLOW_NEIGHBOURS 32 /* of a block, in the part of a function that will not reduce */
#define PD_MAX_TAIL_CALL_STEPS (1u << 28) /* of the search for frames that tail calls lost */
#define PD_MAX_RECURSION_PERIOD 128	  /* calls in a cycle that is compressed */
#define PD_MAX_SAMPLE_FRAMES 8192	  /* the innermost are kept */
#define PD_MAX_SAMPLE_BRANCHES 4096	  /* the newest are kept */
#define PD_MAX_ROUND_BYTES (48u << 20)	  /* of a pipe's samples, that wait for older records */

/* Bytes of a function that placement decodes. A larger one is judged by its size alone. */
#define PD_MAX_DECODED_FUNCTION (1u << 28)
/* The bytes that are decoded of a PLT stub or a veneer, and the veneers followed from one call. */
#define PD_MAX_STUB_BYTES 32
#define PD_MAX_VENEERS 4
#define PD_MAX_NEEDED_VERSIONS 1024 /* of other files' symbols; any more are not read */
#define PD_MAX_HIDDEN_CALLS 8	    /* that the estimate puts in between two frames of a stack */
/* Output blocks that BOLT makes of one input block. A promoted call adds two for each target. */
#define PD_MAX_BOLT_BLOCK_PARTS 64
#define PD_MAX_RENAMED_SYMBOLS 64 /* that are found again by their code after BOLT */
/* Instructions that are searched for the calls that BOLT made of one indirect call. */
#define PD_MAX_PROMOTION_STEPS 65536

/* How much the text of a report shows. Its JSON has everything. */
#define PD_MAX_SHOWN_CHANGES 20 /* functions that --diff lists */
#define PD_MAX_SHOWN_INLINEES 4 /* inlined functions under each of those */
#define PD_MAX_SHOWN_LOSSES 10	/* functions, or source files, that --check-profile lists */
#define PD_MAX_SHOWN_CHOICES 8	/* events or files of a recording that a message lists */
#define PD_MAX_SHOWN_CALLS 5	/* calls that differ in each of those functions */

/* Placement does no more work than this. Past it, a record stays a guess or unresolved. */
#define PD_FREE_NAMESAKE_WORK (256ull << 20) /* for ambiguous names, plus the file's size */
#define PD_MAX_CODE_GAPS 1024		   /* more are data or stripped code, not weak functions */
#define PD_MAX_PADDED_SYMBOLS 65536	   /* in a file whose padding is read */
#define PD_MAX_CHAIN_SYMBOLS 32		   /* of one name, that a chained record is tried on */
#define PD_MAX_BORDER_RECORDS 64	   /* that are examined where a chain may end */
#define PD_MAX_DEAD_BODIES 64		   /* of one name in DWARF; with more, one counts as live */
#define PD_MAX_DEAD_COMPARISONS (1u << 22) /* steps in fitting unresolved records to code */
