/*
 * The key and value pairs of .llvm_stats. Each key and each value is a ULEB128 length and that many
 * bytes. Clang writes a value as the base64 of its decimal digits, so 8 is stored as "OA==".
 * A label is probedump's addition: its value is the base64 of its text between double quotes.
 */
#pragma once
#include "base/arena.h"
#include "base/cursor.h"
#include "object/elf/section_names.h"

struct pd_stat_pair {
	struct pd_bytes key;
	struct pd_bytes stored; /* the value as it is in the section */
	uint64_t value;		/* 0 unless is_number */
	bool is_number;		/* stored is the base64 of a decimal 64-bit number */
	struct pd_bytes label;	/* the text of a label, which is never empty; else empty */
	/* Set by pd_stats_load: a number from 1 for each name that clang writes, else 0. */
	uint32_t clang_key;
};

/** Reads a pair. False means end of data or bad data: pd_cursor_error tells which. */
bool pd_stat_next(struct pd_cursor *cur, struct pd_stat_pair *ret);
/** If the pair is a label, sets pair->label to text in `arena`. False when memory runs out. */
PD_MUST_USE bool pd_stat_decode_label(struct pd_stat_pair *pair, struct pd_arena *arena);
