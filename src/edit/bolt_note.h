/*
 * BOLT's address translation (BAT) note, which --enable-bat writes. For each piece of a function in
 * the output, it lists which offsets of the input function its blocks and branches came from.
 * probedump-formats(5) gives its layouts.
 */
#pragma once
#include "base/cursor.h"
#include "base/vec.h"

#define PD_BAT_SECTION ".note.bolt_bat"

/** A block, or a branch or call, of the input function and where it is in the output. */
struct pd_bolt_note_entry {
	uint32_t in, out; /* offsets in the input function and in the output fragment */
	bool is_branch;
};

/** The hot or a cold part of a function in the output. */
struct pd_bolt_fragment {
	uint64_t address;
	size_t first_entry, end_entry; /* in the note's `entries`; the end is excluded */
	/*
	 * The index in `fragments` of the function's hot part, which for a hot part is its own.
	 * BOLT 22 and BOLT 19 number the hot parts differently, and the note does not say which
	 * wrote it. So there is one index for each numbering, or PD_NONE where that one is
	 * impossible.
	 */
	uint32_t hot[2];
};

struct pd_bolt_note {
	PD_VEC(struct pd_bolt_fragment) fragments;
	PD_VEC(struct pd_bolt_note_entry) entries;
};

/** Reads the note. `ret` starts zeroed, and may be deinitialised even after a failure. */
PD_MUST_USE struct pd_error *pd_bolt_note_read(const struct pd_section *section,
					       struct pd_bolt_note *ret);
void pd_bolt_note_deinit(struct pd_bolt_note *note);
