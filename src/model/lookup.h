/* Look-ups: from what a user types to address ranges, and from those to probes, in batches. */
#pragma once
#include "model/probe_set.h"

struct pd_question {
	struct pd_range range;
	uint32_t item;	/* the caller's number for what was typed */
	bool only_last; /* of the range's probes, just those at the highest address */
	bool is_answered;
};

struct pd_questions {
	struct pd_question *items;
	size_t count, capacity;
};

struct pd_asking {
	const struct pd_probes *probes;
	bool nearest;
	bool is_loaded; /* numbers are of a process that mapped the file at load_address */
	uint64_t load_address;
};

/**
 * Appends the questions that `text` stands for: ADDR, FROM-TO, SYMBOL[+OFFSET] or, in an object,
 * SECTION+OFFSET. A name that several symbols share gives one for each; an unknown name, or an
 * address below the mapping, gives none. Returns NULL, or why the text is none of those forms.
 */
const char *pd_questions_add(struct pd_questions *questions, const struct pd_asking *asking,
			     struct pd_bytes text, uint32_t item);

/** How many of the first questions to answer from one set; 0 if the first is too wide for one. */
size_t pd_batch_size(const struct pd_question *questions, size_t count);

/** Replaces the set with what the questions need. */
PD_MUST_USE struct pd_error *pd_batch_select(struct pd_probe_set *set,
					     const struct pd_probes *probes,
					     const struct pd_question *questions, size_t count,
					     const struct pd_filter *filter, uint32_t jobs);

/** The question's probes, in a set that pd_batch_select made for it. */
struct pd_slice pd_answer_of(const struct pd_probe_set *set, const struct pd_question *question);
