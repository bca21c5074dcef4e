/*
 * The first stage of reading perf's text: splits a few megabytes into lines, and converts what
 * needs no knowledge of earlier lines. One thread fills a batch while another interprets the one
 * before.
 */
#pragma once
#include "base/lines.h"
#include "base/sink.h"
#include "base/vec.h"
#include "pgo/perf/brstack.h"

struct pd_script_line {
	uint32_t size;	/* of its text: the line or, if it has branches, what is before them */
	uint32_t items; /* the number of its taken branches */
	bool has_branches, is_indented;
	bool is_cut;	    /* the line ends in the middle of a branch */
	bool is_bare_frame; /* it is only a tab and an address, as most lines of call stacks are */
	uint64_t frame;	    /* that address */
};

/**
 * Zero-initialised is empty. `text` and `items` hold the parts of all lines, in the lines' order.
 */
struct pd_script_batch {
	_Alignas(128)
		PD_VEC(struct pd_script_line) lines; /* aligned: threads share no cache line */
	PD_VEC(struct pd_raw_branch) items;
	struct pd_sink text;
};

/** Replaces the batch with the next lines. It is left empty at the end of the text. */
PD_MUST_USE struct pd_error *pd_script_batch_fill(struct pd_script_batch *batch,
						  struct pd_lines *lines,
						  struct pd_brstack_reader *brstack);
void pd_script_batch_deinit(struct pd_script_batch *batch);

/** Whether the line is an mmap event or another record that is no sample. */
static inline bool pd_is_perf_event(struct pd_bytes text)
{
	/* Most lines have no P, and memchr is far quicker than a search for a word. */
	return text.size && memchr(text.data, 'P', text.size) &&
	       pd_bytes_contains(text, "PERF_RECORD_");
}
