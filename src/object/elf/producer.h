/* What a file says about the tools that made it. Each is only ever evidence for, never against. */
#pragma once
#include "object/elf/file.h"

/** What a clang does with probes from some version on. The versions are in producer.c alone. */
enum pd_clang_trait {
	/* Records are counted from their function, and inlined code that lost its place has its
	 * own. */
	PD_CLANG_RELATIVE_RECORDS,
	/* A probe section is tied to its code, so GNU ld and lld sort it and drop it with that. */
	PD_CLANG_LINK_ORDER,
	/* Calls are numbered among the blocks, not after them. */
	PD_CLANG_INTERLEAVED_CALLS,
	/* It refuses probes in RISC-V code that the linker could shorten. */
	PD_CLANG_REFUSES_RELAXATION,
};

/** A set of major versions of clang, one bit each. */
typedef uint64_t pd_clang_set;

pd_clang_set pd_clangs_with(enum pd_clang_trait trait);
/** The versions that text such as .comment or DW_AT_producer names. */
pd_clang_set pd_clangs_named(struct pd_bytes text);

struct pd_producer {
	pd_clang_set clangs; /* named in .comment; maybe none */
	bool is_bolt;
	bool ignores_link_order; /* gold and mold: records stay in input order, even dead ones */
	bool has_symbols_in_link_order; /* lld, gold and mold; not GNU ld */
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

/** False if the file names no clang. */
static inline bool pd_every_clang_has(const struct pd_producer *producer, enum pd_clang_trait trait)
{
	return producer->clangs && !pd_some_clang_lacks(producer, trait);
}
