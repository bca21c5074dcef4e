/*
 * For --probes-from: works out how a binary was made from its original, and so where the original's
 * probes belong in it. Either the code is the same, as after strip, or BOLT moved it and left a
 * note.
 */
#pragma once
#include "binary/binary.h"
#include "edit/transfer_map.h"

/**
 * Works out where the original's code is in `file`, and refuses a `file` that was not made from
 * `original`. `ret` may be deinitialised in any case.
 */
PD_MUST_USE struct pd_error *pd_transfer_plan(struct pd_binary *original, struct pd_binary *file,
					      struct pd_transfer *ret);
