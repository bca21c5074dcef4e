/*
 * Changes a YAML document and keeps the rest of its text, comments and layout included. A reader
 * notes where things are; edits at those positions are collected, and then applied in one pass.
 * Positions count characters, not bytes, as libyaml's do.
 */
#pragma once
#include "base/sink.h"
#include "base/vec.h"
#include "pgo/yaml/walk.h"

/** Where a mapping or a list is in the text. It must not be empty. */
struct pd_yaml_collection {
	size_t end;	 /* the position after its last value */
	uint32_t column; /* of its keys or dashes */
	bool is_flow;	 /* it is written with { } or [ ], and not by indentation */
};

/** The collection that starts at the cursor. The caller sets `end` once it has read that far. */
struct pd_yaml_collection pd_yaml_collection_at(const struct pd_yaml *yaml);

/** Where a key and its value are in the text. All zero if the mapping lacks the key. */
struct pd_yaml_pair {
	size_t start, end;
};

/** The pair of `mapping` whose value has just been read. */
static inline struct pd_yaml_pair pd_yaml_last_pair(const struct pd_yaml *yaml,
						    const struct pd_yaml_mapping *mapping)
{
	return (struct pd_yaml_pair){ mapping->key_start.index, yaml->end };
}

/** Edits may come in any order; those at one position keep theirs. Zero-initialised is empty. */
struct pd_yaml_edits {
	/* private */
	PD_VEC(struct pd_yaml_edit) list;
	struct pd_sink texts;
};

/**
 * Replaces `pair`, or adds the key if that is zero. Further lines of `value` are indented below it.
 */
void pd_yaml_set(struct pd_yaml_edits *edits, struct pd_yaml_collection mapping,
		 struct pd_yaml_pair pair, const char *key, struct pd_bytes value);
void pd_yaml_append(struct pd_yaml_edits *edits, struct pd_yaml_collection list,
		    struct pd_bytes item);
/** Inserts `text` as it is, except that each new line in it is indented to `column`. */
void pd_yaml_insert(struct pd_yaml_edits *edits, size_t position, uint32_t column,
		    const char *text);
/** Writes `text` with the edits. False if memory ran out, here or in an earlier call. */
PD_MUST_USE bool pd_yaml_write(struct pd_yaml_edits *edits, struct pd_bytes text,
			       struct pd_sink *sink);
void pd_yaml_edits_deinit(struct pd_yaml_edits *edits);
