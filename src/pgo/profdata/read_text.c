/*
 * Reads the text form of a sample profile, of which pgo/profile/profile.h shows an example. A line
 * without indentation starts a record, and each further space is one level of inlining.
 */
#include "base/bounds.h"
#include "base/lines.h"
#include "object/names/guid.h"
#include "pgo/profdata/read.h"

struct reader {
	struct pd_lines lines;
	struct pd_bytes line;
	struct pd_profile *profile;
	bool keeps_bodies;
	/* A line indented by N belongs to open[N - 1]. */
	uint32_t open[PD_MAX_INLINE_DEPTH + 1];
	size_t depth;
	size_t records, records_with_checksum; /* those before the one that is open */
};

static struct pd_error *expected(const struct reader *reader, const char *what)
{
	return pd_lines_error(&reader->lines,
			      "expected %s, found \"%.*s\"; is this an intact LLVM sample profile?",
			      what, PD_BYTES_ARG(pd_bytes_head(reader->line, 80)));
}

/* A profile with MD5 names, written as text, has decimal GUIDs in their place. */
static uint32_t add_name(struct reader *reader, struct pd_bytes text)
{
	uint64_t guid;
	if (pd_parse_decimal(text, &guid))
		return pd_profile_name(reader->profile, guid, (struct pd_bytes){ 0 });
	return pd_profile_name(reader->profile, pd_guid(text), text);
}

/** Takes ":COUNT" off the end of `text`, which must keep something. */
static bool take_count(struct pd_bytes *text, uint64_t *ret)
{
	struct pd_bytes digits;
	return pd_bytes_cut_last(*text, ':', text, &digits) && text->size &&
	       pd_parse_decimal(digits, ret);
}

/** Takes the decimal number that `text` starts with. */
static bool take_number(struct pd_bytes *text, uint64_t *ret)
{
	size_t size = 0;
	while (size < text->size && (uint8_t)(text->data[size] - '0') <= 9)
		size++;
	const struct pd_bytes digits = pd_bytes_head(*text, size);
	*text = pd_bytes_skip(*text, size);
	return pd_parse_decimal(digits, ret);
}

static bool take_char(struct pd_bytes *text, char wanted)
{
	if (!text->size || text->data[0] != (uint8_t)wanted)
		return false;
	*text = pd_bytes_skip(*text, 1);
	return true;
}

/** Takes "OFFSET" or "OFFSET.DISCRIMINATOR". */
static bool take_location(struct pd_bytes *text, struct pd_profile_location *ret)
{
	uint64_t offset, discriminator = 0;
	if (!take_number(text, &offset) ||
	    (take_char(text, '.') && !take_number(text, &discriminator)))
		return false;
	*ret = (struct pd_profile_location){ (uint32_t)offset, (uint32_t)discriminator };
	return offset <= UINT32_MAX && discriminator <= UINT32_MAX;
}

static struct pd_error *read_context(struct reader *reader, struct pd_bytes text, uint32_t *ret)
{
	static const char shape[] = "a context such as [main:3 @ work]";
	if (text.size < 2 || text.data[text.size - 1] != ']')
		return expected(reader, shape);
	text = pd_bytes_skip(pd_bytes_head(text, text.size - 1), 1);
	reader->profile->has_contexts = true;

	for (uint32_t site = PD_NONE;;) {
		struct pd_bytes name, place;
		struct pd_profile_location location = { 0 };
		const bool is_caller = pd_bytes_cut(text, " @ ", &name, &text);
		if (is_caller && (!pd_bytes_cut_last(name, ':', &name, &place) ||
				  !take_location(&place, &location) || place.size))
			return expected(reader, shape);
		if (!name.size)
			return expected(reader, shape);
		const uint32_t id = add_name(reader, name);
		*ret = site == PD_NONE
			       ? pd_profile_root(reader->profile, id)
			       : pd_profile_child(reader->profile, site, id, PD_PROFILE_CALLED);
		if (!is_caller)
			return NULL;
		site = pd_profile_site(reader->profile, *ret, location);
		if (site == PD_NONE)
			return pd_no_memory();
	}
}

static const struct pd_profile_frame *open_record(const struct reader *reader)
{
	return &reader->profile->frames.items[reader->open[0]];
}

static struct pd_error *read_header(struct reader *reader, struct pd_bytes text)
{
	uint64_t total, head;
	if (!take_count(&text, &head) || !take_count(&text, &total))
		return expected(reader, "NAME:TOTAL:HEAD");
	uint32_t index = PD_NONE;
	if (text.data[0] == '[')
		PD_TRY(read_context(reader, text, &index));
	else
		index = pd_profile_root(reader->profile, add_name(reader, text));
	if (index == PD_NONE)
		return pd_no_memory();

	if (reader->depth) {
		reader->records++;
		reader->records_with_checksum += open_record(reader)->has_checksum;
	}
	struct pd_profile_frame *frame = &reader->profile->frames.items[index];
	frame->is_listed = true;
	pd_saturating_add(&frame->total, total);
	pd_saturating_add(&frame->head, head);
	reader->open[0] = index;
	reader->depth = 1;
	return NULL;
}

static struct pd_error *read_metadata(struct reader *reader, struct pd_bytes text)
{
	if (pd_bytes_is(text, "!Flat")) {
		reader->profile->flags.has_split_layout = true;
		return NULL;
	}
	struct pd_profile_frame *frame =
		&reader->profile->frames.items[reader->open[reader->depth - 1]];
	struct pd_bytes key, digits;
	uint64_t value;
	pd_bytes_cut(text, ":", &key, &digits);
	const bool is_number = pd_parse_decimal(pd_bytes_trim(digits), &value);
	if (is_number && pd_bytes_is(key, "!CFGChecksum")) {
		frame->checksum = value;
		frame->has_checksum = true;
	} else if (is_number && value <= UINT32_MAX && pd_bytes_is(key, "!Attributes")) {
		frame->attributes |= (uint32_t)value;
		reader->profile->flags.is_preinlined |= (value & PD_PROFILE_SHOULD_INLINE) != 0;
	} else {
		return expected(reader, "!CFGChecksum: or !Attributes: and a decimal number");
	}
	return NULL;
}

/*
 * Reads the call targets of a line. A name that is not mangled can hold spaces and colons: it ends
 * at a word that ends in ":N".
 */
static struct pd_error *read_targets(struct reader *reader, struct pd_bytes text, uint32_t site,
				     pd_target_adder *add)
{
	for (text = pd_bytes_trim(text); text.size; text = pd_bytes_trim(text)) {
		const uint8_t *start = text.data;
		struct pd_bytes word;
		uint64_t count;
		do {
			if (!text.size)
				return expected(reader, "call targets as NAME:COUNT");
			pd_bytes_cut(text, " ", &word, &text);
		} while (!take_count(&word, &count));

		const struct pd_bytes name = { start, (size_t)(word.data - start) + word.size };
		if (site != PD_NONE &&
		    add(reader->profile, site, add_name(reader, name), count) == PD_NONE)
			return pd_no_memory();
	}
	return NULL;
}

static struct pd_error *read_inlinee(struct reader *reader, struct pd_profile_location location,
				     struct pd_bytes text)
{
	uint64_t total;
	if (!take_count(&text, &total))
		return expected(reader, "a count, or an inlined function as NAME:TOTAL");
	if (reader->depth == PD_COUNT(reader->open))
		return pd_lines_error(&reader->lines, "inlining is deeper than the limit of %u",
				      PD_MAX_INLINE_DEPTH);
	struct pd_profile *profile = reader->profile;
	const uint32_t site = pd_profile_site(profile, reader->open[reader->depth - 1], location);
	const uint32_t frame =
		pd_profile_child(profile, site, add_name(reader, text), PD_PROFILE_INLINED);
	if (frame == PD_NONE)
		return pd_no_memory();
	pd_saturating_add(&profile->frames.items[frame].total, total);
	reader->open[reader->depth++] = frame;
	return NULL;
}

static struct pd_error *read_site(struct reader *reader, struct pd_bytes text)
{
	struct pd_profile_location location;
	if (!take_location(&text, &location) || !take_char(&text, ':'))
		return expected(reader, "OFFSET[.DISCRIMINATOR]: and a count");
	text = pd_bytes_trim(text);

	struct pd_bytes rest = text;
	uint64_t count;
	const bool has_count = take_number(&rest, &count) && (!rest.size || rest.data[0] == ' ');
	if (!has_count && !pd_bytes_starts(text, "vtables "))
		return read_inlinee(reader, location, text);
	uint32_t site = PD_NONE;
	if (reader->keeps_bodies) {
		const uint32_t frame = reader->open[reader->depth - 1];
		site = has_count ? pd_profile_count(reader->profile, frame, location, count)
				 : pd_profile_site(reader->profile, frame, location);
		if (site == PD_NONE)
			return pd_no_memory();
	}
	if (!has_count)
		return read_targets(reader, pd_bytes_skip(text, strlen("vtables ")), site,
				    pd_profile_vtable);
	return rest.size ? read_targets(reader, rest, site, pd_profile_target) : NULL;
}

static struct pd_error *read_line(struct reader *reader)
{
	const struct pd_bytes text = pd_bytes_trim(reader->line);
	if (!text.size || text.data[0] == '#')
		return NULL;
	const size_t indent = (size_t)(text.data - reader->line.data);
	if (!indent)
		return read_header(reader, text);

	for (size_t i = 0; i < indent; i++) {
		if (reader->line.data[i] != ' ')
			return pd_lines_error(
				&reader->lines,
				"the line is indented with a tab; use one space for each level");
	}
	if (indent > reader->depth)
		return pd_lines_error(
			&reader->lines,
			"the line is indented by %zu where at most %zu can be; use one space for each level under a NAME:TOTAL:HEAD line",
			indent, reader->depth);
	reader->depth = indent;
	return text.data[0] == '!' ? read_metadata(reader, text) : read_site(reader, text);
}

/*
 * A last line without a newline may have been left so by an editor, or the file may have been cut
 * there. A number that lost digits still reads as a number, so such a line is accepted only if it
 * can end a record: an attribute, which has one digit, or a checksum. Whether the checksum is whole
 * is checked later, against the build.
 */
static struct pd_error *check_unterminated_line(struct reader *reader)
{
	const struct pd_bytes line = reader->line;
	if (pd_bytes_starts(pd_bytes_trim(line), "#") || pd_bytes_starts(line, " !Attributes:") ||
	    pd_bytes_is(line, " !Flat"))
		return NULL;
	if (pd_bytes_starts(line, " !CFGChecksum:") && open_record(reader)->checksum) {
		reader->profile->origin.unterminated_checksum = open_record(reader)->checksum;
		return NULL;
	}
	return pd_lines_error(&reader->lines, PD_UNTERMINATED_PROFILE);
}

static struct pd_error *check_end(struct reader *reader)
{
	if (reader->records && reader->records_with_checksum == reader->records &&
	    !open_record(reader)->has_checksum)
		return pd_lines_error(
			&reader->lines,
			"the last function has no !CFGChecksum, and all others have; the profile is cut short, so make or copy it again");
	return NULL;
}

struct pd_error *pd_profile_read_text(const char *path, struct pd_bytes image,
				      enum pd_profile_detail detail, struct pd_profile *profile)
{
	struct reader reader = {
		.lines = pd_lines_over(path, image),
		.profile = profile,
		.keeps_bodies = detail == PD_PROFILE_WHOLE,
	};
	struct pd_error *error = NULL;
	profile->origin.format = PD_PROFILE_TEXT;
	while (!error && pd_lines_next(&reader.lines, &reader.line)) {
		error = read_line(&reader);
		if (!error && !reader.lines.was_terminated)
			error = check_unterminated_line(&reader);
	}
	error = error ? error : pd_lines_finish(&reader.lines);
	error = error ? error : check_end(&reader);
	pd_lines_deinit(&reader.lines);
	return error;
}
