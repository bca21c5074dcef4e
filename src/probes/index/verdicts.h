/*
 * Remembers between runs whether a file's index was found to be current, so that a large file is
 * checked once and not at every look-up. Nothing here can fail: what cannot be recalled is checked
 * again.
 */
#pragma once
#include <sys/stat.h>

#include "base/macros.h"

enum pd_verdict {
	PD_VERDICT_UNKNOWN,
	PD_VERDICT_CURRENT,
	PD_VERDICT_STALE
};

/**
 * The entry of the table that keeps the result for one state of one file. Zero-initialised, it
 * keeps nothing.
 */
struct pd_verdict_slot {
	bool is_open;

	/* private */
	int table, file;
	struct stat status;
};

/**
 * Opens the slot of the file that `fd` has open, which must have `size` bytes. `fd` is borrowed.
 * The slot stays closed if there is no safe place for the table, or if a change of the file might
 * go unseen.
 */
struct pd_verdict_slot pd_verdict_slot_open(int fd, size_t size);
void pd_verdict_slot_deinit(struct pd_verdict_slot *slot);

enum pd_verdict pd_verdict_recall(const struct pd_verdict_slot *slot);

/**
 * Call it before reading the file to check its index. It closes the slot unless every change from
 * now on will give the file another change time, and may wait a few milliseconds for that.
 */
void pd_verdict_prepare(struct pd_verdict_slot *slot);
void pd_verdict_store(const struct pd_verdict_slot *slot, enum pd_verdict verdict);
