/*
 * libyaml's events as a cursor over a document of a known schema. The first failure is kept, and
 * from then on there are no more items or keys, so test `error` once at the end.
 */
#pragma once
#include <yaml.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/vec.h"

struct pd_yaml {
	yaml_event_t event; /* the next one to be read */
	size_t end;	    /* in characters: the end of the last scalar or bracket read */
	struct pd_error *error;
	const char *language; /* for messages: "YAML", unless the caller changes it */

	/* private */
	yaml_parser_t parser;
	const char *path;
	struct pd_bytes text;
	uint32_t depth;
};

/** Drops a byte order mark, which libyaml does not count in its positions. */
static inline struct pd_bytes pd_yaml_without_mark(struct pd_bytes image)
{
	return pd_bytes_skip(image, pd_bytes_starts(image, "\xef\xbb\xbf") ? 3 : 0);
}

/**
 * Starts reading `text`. `yaml` must not move. It starts at the first document, or at the end of
 * the stream.
 */
void pd_yaml_init(struct pd_yaml *yaml, const char *path, struct pd_bytes text);
void pd_yaml_deinit(struct pd_yaml *yaml);

/** Fails with "FILE:LINE:COLUMN: " and the text, unless the cursor has failed already. */
PD_PRINTF(3, 4) void pd_yaml_fail(struct pd_yaml *yaml, yaml_mark_t at, const char *format, ...);
void pd_yaml_fail_memory(struct pd_yaml *yaml);

/** Passes the start of a document, and says whether that is marked by a line of "---". */
bool pd_yaml_enter_document(struct pd_yaml *yaml);
/**
 * Passes its end. If `needs_mark`, a document that does not end in "..." is taken to be cut short.
 */
void pd_yaml_leave_document(struct pd_yaml *yaml, bool needs_mark);

void pd_yaml_advance(struct pd_yaml *yaml);
/** Passes over one value with all that is in it. */
void pd_yaml_skip(struct pd_yaml *yaml);

static inline bool pd_yaml_at(const struct pd_yaml *yaml, yaml_event_type_t type)
{
	return !yaml->error && yaml->event.type == type;
}

/** The text of the next event; empty if it is no scalar. Valid until the cursor moves. */
struct pd_bytes pd_yaml_text(const struct pd_yaml *yaml);

/** Whether the next value is null, ~ or left out. */
bool pd_yaml_at_null(const struct pd_yaml *yaml);

/** Enters a list. False after passing over a null, which is an empty one, and after a failure. */
bool pd_yaml_enter_list(struct pd_yaml *yaml, const char *what);
/** Whether the list has another item. If not, leaves it. */
bool pd_yaml_has_item(struct pd_yaml *yaml);

/** Runs its body, which must read one value, for each item of a list. `what` is for messages. */
#define pd_yaml_each_item(yaml, what)                              \
	for (const bool is_list_ = pd_yaml_enter_list(yaml, what); \
	     is_list_ && pd_yaml_has_item(yaml);)

/** Appends to a vector whose indices are 32 bits wide. If it cannot, the cursor fails. */
#define pd_yaml_push(yaml, vec, ...)                                                  \
	do {                                                                          \
		if ((vec)->count >= UINT32_MAX - 1 || !pd_vec_push(vec, __VA_ARGS__)) \
			pd_yaml_fail_memory(yaml);                                    \
	} while (0)

/** The keys that matter in a mapping; other keys are passed over. */
struct pd_yaml_mapping {
	const char *what;	 /* for messages: "a frame" */
	const char *const *keys; /* ends in NULL */
	uint32_t required;	 /* how many of the first keys must be there */

	/* Set while walking. */
	yaml_mark_t start, key_start;
	size_t last_value_end; /* in characters */
	uint32_t seen;	       /* a bit for each key */
	bool is_entered;
};

/** Moves to the next value and gives the index of its key; or leaves the mapping and gives -1. */
int pd_yaml_next_key(struct pd_yaml *yaml, struct pd_yaml_mapping *mapping);

/* These read the next value, and fail if it is of another type or out of range. */
uint64_t pd_yaml_number(struct pd_yaml *yaml, uint64_t max);
bool pd_yaml_boolean(struct pd_yaml *yaml);
