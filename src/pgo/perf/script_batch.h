/* A few megabytes of a trace with the branches converted: one thread fills while another counts. */
#pragma once
#include "base/lines.h"
#include "base/sink.h"
#include "base/vec.h"
#include "pgo/perf/brstack.h"

struct pd_script_line {
	uint32_t size;	/* of its text: the line or, if it has branches, what is before them */
	uint32_t items; /* how many taken branches */
	bool has_branches, is_indented;
	bool is_cut;	    /* within a branch */
	bool is_bare_frame; /* a tab and an address, as most lines of call stacks are */
	uint64_t frame;
};

/** Zero-initialised is empty. The lines' text and items follow one another. */
struct pd_script_batch {
	_Alignas(128)
		PD_VEC(struct pd_script_line) lines; /* aligned: threads share no cache line */
	PD_VEC(struct pd_raw_branch) items;
	struct pd_sink text;
};

/** Replaces the batch with the next lines. It is left empty at the end of the trace. */
PD_MUST_USE struct pd_error *pd_script_batch_fill(struct pd_script_batch *batch,
						  struct pd_lines *lines,
						  struct pd_brstack_reader *brstack);
void pd_script_batch_deinit(struct pd_script_batch *batch);

static inline bool pd_is_perf_event(struct pd_bytes text)
{
	return text.size && memchr(text.data, 'P', text.size) &&
	       pd_bytes_cut(text, "PERF_RECORD_", &text, &text);
}
