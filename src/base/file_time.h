/*
 * File times advance in coarse ticks. A write in the tick of a file's last change leaves its times
 * as they are, so code that notices changes by those times first waits for the next tick.
 */
#pragma once
#include <stdbool.h>
#include <time.h>

/** Waits until the clock that stamps files is past `time`. False if that takes over a tick. */
bool pd_wait_until_after(struct timespec time);
