/* Adds to a YAML document and keeps the rest of its text. Positions are in characters, as
 * libyaml's. */
#pragma once
#include "base/sink.h"
#include "base/vec.h"
#include "pgo/yaml/walk.h"

/** Copies a text forwards. Set `sink` and `text`; the rest starts zeroed. */
struct pd_splicer {
	struct pd_sink *sink;
	struct pd_bytes text;

	/* private */
	size_t written;	      /* bytes of the text that were copied or dropped */
	size_t offset, index; /* one position, in bytes and in characters */
	const char *newline;
};

/* Positions must not fall from one call to the next. */
void pd_splice_copy(struct pd_splicer *splicer, size_t index);
void pd_splice_drop(struct pd_splicer *splicer, size_t index);
/** Copies through the line on which the text before `index` ends, up to its line break. */
void pd_splice_copy_line(struct pd_splicer *splicer, size_t index);
/** With the kind of line break that the text has. */
void pd_splice_new_line(struct pd_splicer *splicer, uint32_t column);

/** A mapping or a list that is not empty. */
struct pd_yaml_collection {
	size_t end; /* of its last value */
	uint32_t column;
	bool is_flow;
};

/** The one that starts at the cursor, but for its `end`. */
struct pd_yaml_collection pd_yaml_collection_at(const struct pd_yaml *yaml);

/** A key and its value. All zero if the mapping lacks the key. */
struct pd_yaml_pair {
	size_t start, end;
};

/** Changes, in any order. Zero-initialised is empty. */
struct pd_yaml_edits {
	/* private */
	PD_VEC(struct pd_yaml_edit) list;
	struct pd_sink texts;
};

/** In a block mapping, each line break in `value` starts a line of a nested one. */
void pd_yaml_set(struct pd_yaml_edits *edits, struct pd_yaml_collection mapping,
		 struct pd_yaml_pair pair, const char *key, struct pd_bytes value);
void pd_yaml_append(struct pd_yaml_edits *edits, struct pd_yaml_collection list,
		    struct pd_bytes item);
/** False if memory ran out, here or before. */
PD_MUST_USE bool pd_yaml_write(struct pd_yaml_edits *edits, struct pd_bytes text,
			       struct pd_sink *sink);
void pd_yaml_edits_deinit(struct pd_yaml_edits *edits);
