/*
 * What a file says about the compilers and the linker that made it. Stripping can remove these
 * marks, so a missing one proves nothing.
 */
#pragma once
#include "object/elf/file.h"

/** A way of emitting probes that clang has from some version on. producer.c has the versions. */
enum pd_clang_trait {
	/*
	 * A record's addresses are relative to the start of its function, and inlined code that has
	 * lost its inline stack gets a top-level record of its own.
	 */
	PD_CLANG_RELATIVE_RECORDS,
	/*
	 * A probe section has SHF_LINK_ORDER, so GNU ld and lld sort and discard it with its code.
	 */
	PD_CLANG_LINK_ORDER,
	/* The probes of calls are numbered among those of blocks, not after them all. */
	PD_CLANG_INTERLEAVED_CALLS,
	/* It refuses probes in RISC-V code that the linker could shorten. */
	PD_CLANG_REFUSES_RELAXATION,
};

/** A set of major versions of clang, one bit each. */
typedef uint64_t pd_clang_set;

/** All versions that have the trait. */
pd_clang_set pd_clangs_with(enum pd_clang_trait trait);
/** The versions that text such as .comment or DW_AT_producer names. */
pd_clang_set pd_clangs_named(struct pd_bytes text);

struct pd_producer {
	pd_clang_set clangs; /* named in .comment; maybe none */
	bool has_rustc;	     /* .comment names it */
	bool is_bolt;	     /* BOLT rewrote the file */
	/*
	 * The linker is gold or mold, which keep records in input order, even those of discarded
	 * code.
	 */
	bool ignores_link_order;
	/*
	 * The symbol table follows the order of the input files, as with lld, gold and mold but not
	 * GNU ld.
	 */
	bool has_symbols_in_link_order;
};

struct pd_producer pd_producer_of(struct pd_elf *elf);

static inline bool pd_some_clang_has(const struct pd_producer *producer, enum pd_clang_trait trait)
{
	return producer->clangs & pd_clangs_with(trait);
}

static inline bool pd_some_clang_lacks(const struct pd_producer *producer,
				       enum pd_clang_trait trait)
{
	return producer->clangs & ~pd_clangs_with(trait);
}

/** Whether every clang that the file names has the trait. False if it names none. */
static inline bool pd_every_clang_has(const struct pd_producer *producer, enum pd_clang_trait trait)
{
	return producer->clangs && !pd_some_clang_lacks(producer, trait);
}
