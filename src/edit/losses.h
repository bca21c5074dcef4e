/*
 * An absolute address looks certain, so a guess is never written as one: a probe whose address is
 * not certain is written as deleted. That costs nothing if its code is gone. This file keeps it
 * from happening to any other probe unless the user accepts the loss.
 */
#pragma once
#include "binary/binary.h"
#include "edit/transfer_map.h"

/**
 * Refuses to write the probes of `source` anew if that would delete one whose code is, or may be,
 * still there. With `accepts_loss` it warns instead, unless no probe at all would be left.
 * `transfer` is all zeros unless the probes go to another file.
 */
PD_MUST_USE struct pd_error *pd_check_losses(struct pd_binary *source,
					     const struct pd_transfer *transfer, bool accepts_loss,
					     const struct pd_reporter *reporter);
