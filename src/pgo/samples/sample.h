/* One sample, in the offsets of the binary that it is being counted on. */
#pragma once
#include "pgo/samples/samples.h"

/** Offsets of instructions, or PD_EXTERNAL. */
struct pd_branch {
	uint32_t from, to;
	struct pd_file_place outside; /* of the end that is PD_EXTERNAL; unset if neither is */
};

struct pd_sample {
	PD_VEC(struct pd_branch) branches;   /* newest first; each has an end in the binary */
	PD_VEC(uint32_t) stack;		     /* the instruction, then return addresses outwards */
	PD_VEC(struct pd_file_place) places; /* of each of those, in whichever file */
	bool leaves_plt; /* one of the branches goes from the binary's PLT to its code */
	uint64_t repeat; /* how many equal samples it stands for */
	uint64_t weight; /* the sum of their periods, which is what is counted */
	struct pd_sample_summary *summary; /* counts what contradicts the instructions */
};
