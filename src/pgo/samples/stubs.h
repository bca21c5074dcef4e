/*
 * A call through the PLT, a veneer or a thunk is recorded as several branches. This joins them, so
 * that "call -> stub" and "stub -> f" count as the one branch "call -> f".
 */
#pragma once
#include "pgo/samples/binaries.h"
#include "pgo/samples/sample.h"

/** Joins the sample's branches across stubs. At least one branch stays. */
void pd_join_stubs(struct pd_samples *samples, struct pd_sample *sample);

/** Whether an end of a branch that is PD_EXTERNAL lies in this binary's PLT. */
PD_INLINE bool pd_is_own_plt(struct pd_samples *samples, struct pd_file_place place)
{
	const struct pd_recorded_file *file =
		place.file == PD_NONE ? NULL : &samples->binaries->files.items[place.file];
	return file && file->counted == samples->number &&
	       pd_mark_at(&samples->code, place.offset + file->shift) == PD_MARK_STUB;
}
