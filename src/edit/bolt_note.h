/* BOLT's address translation note. probedump-formats(5) gives its layouts. */
#pragma once
#include "base/cursor.h"
#include "base/vec.h"

#define PD_BAT_SECTION ".note.bolt_bat"

/** A block, or a branch or call, of the input function and where it is in the output. */
struct pd_bat_entry {
	uint32_t in, out; /* offsets in the input function and in the output fragment */
	bool is_branch;
};

/** The hot or a cold part of a function in the output. */
struct pd_bat_fragment {
	uint64_t address;
	size_t first_entry, end_entry;
	/*
	 * For a cold part, the hot one's index in `fragments`; for a hot part, its own. BOLT 19 and
	 * 22 number them differently and the note does not say how, so both readings are given.
	 * PD_NONE if that reading is impossible.
	 */
	uint32_t hot[2];
};

struct pd_bat {
	PD_VEC(struct pd_bat_fragment) fragments;
	PD_VEC(struct pd_bat_entry) entries;
};

/** `ret` starts zeroed, and may be deinitialised even after a failure. */
PD_MUST_USE struct pd_error *pd_bat_read(const struct pd_section *note, struct pd_bat *ret);
void pd_bat_deinit(struct pd_bat *bat);
