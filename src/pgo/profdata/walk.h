/* What the writers share: going through a record and its inlinees, and which names are in use. */
#pragma once
#include "pgo/profile/order.h"

/** A depth-first walk of a record. Start it with `frame` set to the record, and the rest zeroed. */
struct pd_record_walk {
	uint32_t frame, depth;
	bool is_closing; /* each frame is visited twice: before its inlinees and after them */
};

/** Takes the next step of the walk. False after the record itself was closed. */
bool pd_record_walk_next(const struct pd_profile *profile, struct pd_record_walk *walk);

uint32_t pd_count_inlinees(const struct pd_profile *profile, uint32_t frame);

/** Replaces `path` with the frames from this one outwards. False when memory runs out. */
PD_MUST_USE bool pd_gather_path(const struct pd_profile *profile, uint32_t frame,
				struct pd_frame_list *path);

/* The places where a name can occur in a written profile, as flags. */
enum {
	PD_NAMES_RECORD = 1, /* it names a record, or a frame of a record's context */
	PD_NAMES_INLINEE = 2,
	PD_NAMES_TARGET = 4,
	PD_NAMES_VTABLE = 8,
};

/** For each name, its uses in what is written; to be freed. NULL when memory runs out. */
uint8_t *pd_name_uses(const struct pd_profile *profile);
