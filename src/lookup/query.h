/*
 * From what a user types to the address ranges that it stands for. What was typed is an item, such
 * as 0x1139 or main.c:12. It becomes any number of queries, each with one range.
 */
#pragma once
#include "binary/probe_tables.h"
#include "lookup/copies.h"
#include "lookup/function_names.h"
#include "lookup/load_address.h"
#include "lookup/miss.h"
#include "lookup/source_lines.h"
#include "object/elf/module.h"

/** Which of the probes in a query's range answer it. */
enum pd_query_kind {
	PD_QUERY_ALL,
	PD_QUERY_RETURN, /* those of the call that returns to the address `key` */
	PD_QUERY_ENTRY,	 /* of a function: those at its first byte, and at its entry probe */
	PD_QUERY_PROBE,	 /* those of the function whose GUID is `key`, with `index` */
};

/** What a query gets if no probe answers it. */
enum pd_fallback {
	PD_FALLBACK_NONE,
	PD_FALLBACK_NEAREST, /* the probes that stand for its address, as its answer */
	/*
	 * As above, but only if its whole item finds nothing, and the query still counts as
	 * unanswered.
	 */
	PD_FALLBACK_HINT,
};

struct pd_query {
	struct pd_range range;
	uint32_t item;	  /* the caller's number for what was typed */
	uint8_t kind;	  /* enum pd_query_kind */
	uint8_t fallback; /* enum pd_fallback */
	bool is_answered; /* a look-up has found a probe for it */
	uint64_t key;	  /* an address or a GUID, as the kind says */
	uint32_t index;
};

struct pd_queries {
	struct pd_query *items;
	size_t count, capacity;
};

/** The query for one address of the file, which may be the return address of a stack frame. */
struct pd_query pd_query_of_address(uint64_t address, bool is_return, enum pd_fallback fallback);

/** The address that a query's fallback is for. */
static inline uint64_t pd_query_subject(const struct pd_query *query)
{
	return query->kind == PD_QUERY_RETURN ? query->range.last : query->range.first;
}

struct pd_lookup_options {
	enum pd_fallback fallback;   /* for single addresses and source lines */
	bool return_addresses;	     /* single addresses are those of stack frames */
	struct pd_load_address load; /* where the file was mapped, if addresses are a process's */
};

/** Turns items into queries. Names and lines are loaded when an item first needs them. */
struct pd_query_reader {
	/* private */
	struct pd_binary *binary;
	struct pd_probe_tables *tables;
	struct pd_lookup_options options;
	struct pd_load_bias bias;
	struct pd_module_layout layout; /* of a kernel module that has a load address */
	struct pd_function_names names;
	struct pd_copies copies;
	struct pd_source_lines lines;
};

/** Prepares to read items for one binary. `ret` may be deinitialised even after a failure. */
PD_MUST_USE struct pd_error *pd_query_reader_init(struct pd_query_reader *ret,
						  struct pd_binary *binary,
						  struct pd_probe_tables *tables,
						  const struct pd_lookup_options *options);
void pd_query_reader_deinit(struct pd_query_reader *reader);

/** What was typed. */
struct pd_query_item {
	struct pd_bytes text;

	/* Set by pd_queries_add. */
	enum pd_miss miss;   /* the cause, should its queries find nothing */
	const char *why_bad; /* with PD_MISS_BAD_QUERY, static text; else NULL */
	uint64_t address;    /* private: the address, with PD_MISS_BETWEEN_PROBES */
	bool is_return;	     /* private: a single address is that of a stack frame */
};

/**
 * Appends the queries that the item stands for, in any of the forms that probedump-read(1) gives
 * for LIST, and gives them `number`. There may be many, or none.
 */
PD_MUST_USE struct pd_error *pd_queries_add(struct pd_queries *queries,
					    struct pd_query_reader *reader,
					    struct pd_query_item *item, uint32_t number);

/**
 * Makes the item's `miss` more exact. That takes a search, so call it only if nothing was found.
 */
PD_MUST_USE struct pd_error *pd_query_explain(struct pd_query_reader *reader,
					      struct pd_query_item *item);

/**
 * Narrows `rows`, the probes in the query's range, to those that answer it. Where these are not
 * adjacent, they are copied to the end of the set. `elf` has the code. Unless `is_exact`, the rows
 * are those of the query's fallback.
 */
PD_MUST_USE struct pd_error *pd_query_narrow(const struct pd_query *query, bool is_exact,
					     const struct pd_elf *elf, struct pd_probe_set *set,
					     struct pd_slice *rows);
