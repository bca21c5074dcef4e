/*
 * Reads the binary forms of a sample profile: the extensible one (see extbinary.h) and the older
 * plain one. Both give names and contexts once, in tables, and refer to them by number. The cursor
 * keeps its first failure, so errors are tested once for each section.
 */
#include <inttypes.h>

#include "base/bounds.h"
#include "base/cursor.h"
#include "base/inflate.h"
#include "object/names/guid.h"
#include "pgo/profdata/extbinary.h"
#include "pgo/profdata/read.h"

#define REMEDY "the profile is damaged or cut short, so make or copy it again"
#define CONVERT \
	"convert it with the LLVM that wrote it, by `llvm-profdata merge --sample --extbinary` and no other option"

struct reader {
	struct pd_cursor cur;
	uint64_t flags; /* of the section under the cursor */
	struct pd_profile *profile;
	PD_VEC(uint32_t) names; /* for each name's number in the file, its index in the profile */
	PD_VEC(uint32_t) contexts; /* for each context's number in the file, its frame */
	bool keeps_bodies, has_vtables, out_of_memory;
};

static void reader_deinit(struct reader *reader)
{
	pd_vec_free(&reader->names);
	pd_vec_free(&reader->contexts);
}

/** Whether reading can go on. An `index` of PD_NONE from the profile means that memory ran out. */
static bool is_usable(struct reader *reader, uint32_t index)
{
	if (index == PD_NONE && !reader->cur.why) {
		reader->out_of_memory = true;
		pd_cursor_fail(&reader->cur, "out of memory");
	}
	return !reader->cur.why;
}

/** For a loop over a count from the file: it also ends at a failure. */
static bool has_more(const struct pd_cursor *cur, uint64_t *left)
{
	return !cur->why && (*left)-- > 0;
}

static uint32_t read_index(struct pd_cursor *cur, const uint32_t *table, size_t count,
			   const char *why)
{
	const uint8_t *start = cur->pos;
	const uint64_t index = pd_cursor_uleb(cur);
	if (index >= count)
		pd_cursor_fail_at(cur, start, why);
	return cur->why ? PD_NONE : table[index];
}

static uint32_t read_name(struct reader *reader)
{
	return read_index(&reader->cur, reader->names.items, reader->names.count,
			  "a name's number is beyond the name table");
}

static struct pd_profile_location read_location(struct pd_cursor *cur)
{
	const uint32_t offset = pd_cursor_uleb32(cur);
	return (struct pd_profile_location){ offset, pd_cursor_uleb32(cur) };
}

static void read_names(struct reader *reader)
{
	struct pd_cursor *cur = &reader->cur;
	reader->names.count = 0;
	/* An indexed table is three search trees of MD5 values, which are numbered as one list. */
	uint64_t left = 0;
	for (int part = reader->flags & PD_NAMES_ARE_INDEXED ? 3 : 1; part--;)
		pd_saturating_add(&left, pd_cursor_uleb(cur));
	while (has_more(cur, &left)) {
		struct pd_bytes text = { 0 };
		uint64_t guid;
		if (reader->flags & (PD_NAMES_ARE_FIXED | PD_NAMES_ARE_INDEXED))
			guid = pd_cursor_u64(cur);
		else if (reader->flags & PD_NAMES_ARE_MD5)
			guid = pd_cursor_uleb(cur);
		else
			guid = pd_guid(text = pd_cursor_string(cur));
		const uint32_t name = pd_profile_name(reader->profile, guid, text);
		is_usable(reader, pd_vec_push(&reader->names, name) ? name : PD_NONE);
	}
}

static uint32_t read_context(struct reader *reader)
{
	struct pd_cursor *cur = &reader->cur;
	struct pd_profile *profile = reader->profile;
	const uint8_t *start = cur->pos;
	uint32_t frame = PD_NONE;
	struct pd_profile_location call = { 0 };
	for (uint64_t left = pd_cursor_uleb(cur); has_more(cur, &left);) {
		const uint32_t name = read_name(reader);
		frame = frame == PD_NONE
				? pd_profile_root(profile, name)
				: pd_profile_child(profile, pd_profile_site(profile, frame, call),
						   name, PD_PROFILE_CALLED);
		call = read_location(cur);
		is_usable(reader, frame);
	}
	if (frame == PD_NONE)
		pd_cursor_fail_at(cur, start, "a context has no frames");
	return frame;
}

static void read_contexts(struct reader *reader)
{
	reader->contexts.count = 0;
	for (uint64_t left = pd_cursor_uleb(&reader->cur); has_more(&reader->cur, &left);) {
		const uint32_t frame = read_context(reader);
		is_usable(reader, pd_vec_push(&reader->contexts, frame) ? frame : PD_NONE);
	}
}

/** Reads the name or the context of a top-level record, and gives its frame. */
static uint32_t read_record_name(struct reader *reader)
{
	if (!reader->profile->has_contexts)
		return pd_profile_root(reader->profile, read_name(reader));
	return read_index(&reader->cur, reader->contexts.items, reader->contexts.count,
			  "a context's number is beyond the context table");
}

/** Reads a list of names with counts, and adds them to `site` unless that is PD_NONE. */
static void read_targets(struct reader *reader, uint32_t site, pd_target_adder *add)
{
	for (uint64_t left = pd_cursor_uleb(&reader->cur); has_more(&reader->cur, &left);) {
		const uint32_t name = read_name(reader);
		const uint64_t count = pd_cursor_uleb(&reader->cur);
		if (site != PD_NONE)
			is_usable(reader, add(reader->profile, site, name, count));
	}
}

/*
 * Bodies and metadata are both trees of inlinees. `open` reads what comes before a frame's inlinees
 * and returns their number. `close`, which may be NULL, reads what comes after them.
 */
struct frame_layout {
	uint64_t (*open)(struct reader *reader, uint32_t frame);
	void (*close)(struct reader *reader, uint32_t frame);
};

static void read_tree(struct reader *reader, uint32_t frame, struct frame_layout layout)
{
	struct {
		uint64_t unread;
		uint32_t frame;
	} open[PD_MAX_INLINE_DEPTH + 1];
	for (size_t depth = 0; is_usable(reader, frame);) {
		open[depth].frame = frame;
		open[depth].unread = layout.open(reader, frame);
		while (!open[depth].unread) {
			if (layout.close)
				layout.close(reader, open[depth].frame);
			if (!depth--)
				return;
		}
		open[depth].unread--;
		const uint32_t site = pd_profile_site(reader->profile, open[depth].frame,
						      read_location(&reader->cur));
		frame = pd_profile_child(reader->profile, site, read_name(reader),
					 PD_PROFILE_INLINED);
		if (++depth > PD_MAX_INLINE_DEPTH)
			pd_cursor_fail(&reader->cur, "inlining is deeper than the limit of 1024");
	}
}

/* Reads a frame's body lines, or its lists of vtables, which are alike but have no count. */
static void read_lines(struct reader *reader, uint32_t frame, bool of_vtables)
{
	struct pd_cursor *cur = &reader->cur;
	for (uint64_t left = pd_cursor_uleb(cur); has_more(cur, &left);) {
		const struct pd_profile_location location = read_location(cur);
		const uint64_t count = of_vtables ? 0 : pd_cursor_uleb(cur);
		uint32_t site = PD_NONE;
		if (reader->keeps_bodies) {
			site = of_vtables
				       ? pd_profile_site(reader->profile, frame, location)
				       : pd_profile_count(reader->profile, frame, location, count);
			is_usable(reader, site);
		}
		read_targets(reader, site, of_vtables ? pd_profile_vtable : pd_profile_target);
	}
}

static uint64_t open_body(struct reader *reader, uint32_t frame)
{
	pd_saturating_add(&reader->profile->frames.items[frame].total,
			  pd_cursor_uleb(&reader->cur));
	read_lines(reader, frame, false);
	return pd_cursor_uleb(&reader->cur);
}

static void close_body(struct reader *reader, uint32_t frame)
{
	if (reader->has_vtables)
		read_lines(reader, frame, true);
}

static void read_bodies(struct reader *reader)
{
	while (pd_cursor_left(&reader->cur)) {
		const uint64_t head = pd_cursor_uleb(&reader->cur);
		const uint32_t frame = read_record_name(reader);
		if (!is_usable(reader, frame))
			return;
		reader->profile->frames.items[frame].is_listed = true;
		pd_saturating_add(&reader->profile->frames.items[frame].head, head);
		read_tree(reader, frame, (struct frame_layout){ open_body, close_body });
	}
}

static uint64_t open_metadata(struct reader *reader, uint32_t index)
{
	struct pd_profile_frame *frame = &reader->profile->frames.items[index];
	if (reader->flags & PD_METADATA_HAS_CHECKSUMS) {
		frame->checksum = pd_cursor_uleb(&reader->cur);
		frame->has_checksum = true;
	}
	if (reader->flags & PD_METADATA_HAS_ATTRIBUTES)
		frame->attributes |= pd_cursor_uleb32(&reader->cur);
	return reader->profile->has_contexts ? 0 : pd_cursor_uleb(&reader->cur);
}

static void read_metadata(struct reader *reader)
{
	while (pd_cursor_left(&reader->cur))
		read_tree(reader, read_record_name(reader),
			  (struct frame_layout){ open_metadata, NULL });
}

static void read_symbols(struct reader *reader)
{
	struct pd_cursor *cur = &reader->cur;
	if (reader->flags & PD_SYMBOLS_ARE_MD5 &&
	    !pd_profile_keep_hashed_symbols(reader->profile,
					    pd_cursor_bytes(cur, pd_cursor_left(cur), NULL)))
		is_usable(reader, PD_NONE);
	while (pd_cursor_left(cur)) {
		if (!pd_profile_add_symbol(reader->profile, pd_cursor_string(cur)))
			is_usable(reader, PD_NONE);
	}
}

static struct pd_error *failure(const struct reader *reader)
{
	const struct pd_cursor *cur = &reader->cur;
	if (reader->out_of_memory)
		return pd_no_memory();
	if (!cur->why)
		return NULL;
	return pd_section_error(cur->section, pd_cursor_offset_of(cur, cur->why_pos), "%s; " REMEDY,
				cur->why);
}

#define COMMON_FLAGS (PD_SEC_IS_COMPRESSED | PD_SEC_IS_FLAT)

/* The summary and the offsets follow from the rest, so they are not read. */
static const struct section_reader {
	enum pd_extbinary_section type;
	uint64_t known_flags;
	const char *name, *inflated_name;
	void (*read)(struct reader *reader);
} section_readers[] = {
	{ PD_SEC_SUMMARY,
	  PD_SUMMARY_IS_PARTIAL | PD_SUMMARY_HAS_CONTEXTS | PD_SUMMARY_IS_FLOW_SENSITIVE |
		  PD_SUMMARY_IS_PREINLINED | PD_SUMMARY_HAS_VTABLES,
	  NULL, NULL, NULL },
	{ PD_SEC_OFFSETS, UINT64_MAX, NULL, NULL, NULL },
	{ PD_SEC_NAMES,
	  PD_NAMES_ARE_MD5 | PD_NAMES_ARE_FIXED | PD_NAMES_ARE_UNIQUE | PD_NAMES_ARE_INDEXED,
	  "NameTable", "NameTable(decompressed)", read_names },
	{ PD_SEC_CONTEXTS, 0, "CSNameTable", "CSNameTable(decompressed)", read_contexts },
	{ PD_SEC_BODIES, 0, "LBRProfile", "LBRProfile(decompressed)", read_bodies },
	{ PD_SEC_SYMBOLS, PD_SYMBOLS_ARE_MD5, "ProfileSymbolList",
	  "ProfileSymbolList(decompressed)", read_symbols },
	{ PD_SEC_METADATA, PD_METADATA_HAS_CHECKSUMS | PD_METADATA_HAS_ATTRIBUTES, "FuncMetadata",
	  "FuncMetadata(decompressed)", read_metadata },
};

static struct pd_error *read_section(struct reader *reader, const struct section_reader *kind,
				     const char *path, struct pd_bytes bytes)
{
	struct pd_section section = {
		.path = path, .name = kind->name, .data = bytes.data, .size = bytes.size
	};
	struct pd_cursor *cur = &reader->cur;
	*cur = pd_cursor_at(&section, 0);

	PD_FREE uint8_t *plain = NULL;
	if (reader->flags & PD_SEC_IS_COMPRESSED) {
		const uint64_t size = pd_cursor_uleb(cur);
		const struct pd_bytes packed = pd_cursor_bytes(
			cur, pd_cursor_uleb(cur), "the compressed data is larger than its section");
		PD_TRY(failure(reader));
		PD_TRY(pd_inflate(&section, PD_ZLIB, packed, size, &plain));
		section.name = kind->inflated_name;
		section.data = plain;
		section.size = size;
		*cur = pd_cursor_at(&section, 0);
	}
	kind->read(reader);
	if (pd_cursor_left(cur))
		pd_cursor_fail(cur, "the section goes on after its last entry");
	return failure(reader);
}

static void take_flags(struct reader *reader, uint64_t type, uint64_t flags)
{
	struct pd_profile_flags *own = &reader->profile->flags;
	reader->flags = flags;
	own->is_compressed |= type != PD_SEC_SYMBOLS && flags & PD_SEC_IS_COMPRESSED;
	own->has_split_layout |= (flags & PD_SEC_IS_FLAT) != 0;
	if (type == PD_SEC_SUMMARY) {
		reader->profile->has_contexts = flags & PD_SUMMARY_HAS_CONTEXTS;
		reader->has_vtables = flags & PD_SUMMARY_HAS_VTABLES;
		own->is_partial = flags & PD_SUMMARY_IS_PARTIAL;
		own->is_flow_sensitive = flags & PD_SUMMARY_IS_FLOW_SENSITIVE;
		own->is_preinlined = flags & PD_SUMMARY_IS_PREINLINED;
	} else if (type == PD_SEC_NAMES) {
		own->has_md5_names =
			flags & (PD_NAMES_ARE_MD5 | PD_NAMES_ARE_FIXED | PD_NAMES_ARE_INDEXED);
		own->has_unique_names = flags & PD_NAMES_ARE_UNIQUE;
	}
}

/*
 * LLVM 14 changed the format and kept its version. Before that, contexts had no table of their own,
 * and no flags said what the metadata holds.
 */
static bool is_of_llvm_13(const struct reader *reader, uint64_t type)
{
	if (type == PD_SEC_METADATA)
		return !(reader->flags & ~COMMON_FLAGS);
	return type == PD_SEC_BODIES && reader->profile->has_contexts && !reader->contexts.count;
}

/* What a newer LLVM added is passed over, unless the records cannot be read without it. */
static struct pd_error *take_section(struct reader *reader, uint64_t type, const char *path,
				     struct pd_bytes bytes)
{
	if (is_of_llvm_13(reader, type))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: the profile is in the binary format of LLVM 13 or earlier, which later versions of clang do not read; convert it with that LLVM's `llvm-profdata merge --sample --text`",
			path);
	const struct section_reader *kind = NULL;
	for (size_t i = 0; i < PD_COUNT(section_readers); i++) {
		if (section_readers[i].type == type)
			kind = &section_readers[i];
	}
	const bool is_needed = kind ? kind->read && type != PD_SEC_SYMBOLS : type >= PD_SEC_BODIES;
	if (kind && !(reader->flags & ~(kind->known_flags | COMMON_FLAGS)))
		return is_needed || (kind->read && reader->keeps_bodies)
			       ? read_section(reader, kind, path, bytes)
			       : NULL;
	reader->profile->flags.has_unknown_parts = true;
	return is_needed ? pd_error_create(PD_ERROR_REFUSED,
					   "%s: a section of type %" PRIu64 " with flags 0x%" PRIx64
					   " is of an unknown form; " CONVERT,
					   path, type, reader->flags)
			 : NULL;
}

static struct pd_error *read_sections(struct reader *reader, const struct pd_section *file)
{
	struct pd_cursor table = reader->cur;
	size_t unread = file->size; /* bounds the work if sections overlap */
	for (uint64_t left = pd_cursor_u64(&table); has_more(&table, &left);) {
		const uint8_t *entry = table.pos;
		const uint64_t type = pd_cursor_u64(&table), flags = pd_cursor_u64(&table);
		const uint64_t offset = pd_cursor_u64(&table), size = pd_cursor_u64(&table);
		if (offset > file->size || size > file->size - offset)
			pd_cursor_fail_at(&table, entry,
					  "a section lies beyond the end of the file");
		else if (size > unread)
			pd_cursor_fail_at(&table, entry, "sections overlap");
		if (table.why || !size)
			continue;
		unread -= size;
		take_flags(reader, type, flags);
		PD_TRY(take_section(reader, type, file->path,
				    (struct pd_bytes){ file->data + offset, size }));
	}
	reader->cur = table;
	return failure(reader);
}

/* The older form has no sections: a summary, the names and the bodies follow each other. */
static struct pd_error *read_plain(struct reader *reader)
{
	/* Pass over the summary: five totals, and a list of cutoffs with three numbers each. */
	for (int field = 0; field < 5; field++)
		pd_cursor_uleb(&reader->cur);
	for (uint64_t left = pd_cursor_uleb(&reader->cur); has_more(&reader->cur, &left);) {
		for (int field = 0; field < 3; field++)
			pd_cursor_uleb(&reader->cur);
	}
	read_names(reader);
	read_bodies(reader);
	return failure(reader);
}

struct pd_error *pd_profile_read_binary(const char *path, struct pd_bytes image, bool is_extensible,
					enum pd_profile_detail detail, struct pd_profile *profile)
{
	const struct pd_section file = {
		.path = path, .name = "file", .data = image.data, .size = image.size
	};
	PD_SCOPED(reader) reader = {
		.cur = pd_cursor_at(&file, 0),
		.profile = profile,
		.keeps_bodies = detail == PD_PROFILE_WHOLE,
	};
	pd_cursor_uleb(&reader.cur);
	const uint64_t version = pd_cursor_uleb(&reader.cur);
	PD_TRY(failure(&reader));
	if (version < PD_EXTBINARY_VERSION || version > PD_EXTBINARY_NEWEST_VERSION)
		return pd_error_create(PD_ERROR_REFUSED,
				       "%s: the sample profile has version %" PRIu64
				       ", and only 103 and 104 are known; " CONVERT,
				       path, version);
	profile->origin.format = is_extensible ? PD_PROFILE_EXTBINARY : PD_PROFILE_PLAIN_BINARY;
	profile->origin.version = version;
	return is_extensible ? read_sections(&reader, &file) : read_plain(&reader);
}
