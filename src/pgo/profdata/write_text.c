/* Writes the text form of a sample profile, as LLVM's SampleProfileWriterText does. */
#include "pgo/profdata/walk.h"
#include "pgo/profdata/write.h"

#define USE_BINARY "use --profile-format=extbinary"

struct writer {
	const struct pd_profile *profile;
	struct pd_sink *sink;
	enum pd_escape escape;
	struct pd_profile_order order;
	struct pd_frame_list path;
};

static void writer_deinit(struct writer *writer)
{
	pd_profile_order_deinit(&writer->order);
	pd_vec_free(&writer->path);
}

static void put_name(const struct writer *writer, uint32_t number)
{
	const struct pd_profile_name *name = &writer->profile->names.items[number];
	if (name->text.size)
		pd_put_escaped(writer->sink, name->text, writer->escape);
	else
		pd_put_decimal(writer->sink, name->guid);
}

static void put_location(const struct writer *writer, struct pd_profile_location location)
{
	pd_put_decimal(writer->sink, location.offset);
	if (location.discriminator)
		pd_put_labelled(writer->sink, ".", location.discriminator);
}

static void start_line(const struct writer *writer, uint32_t depth,
		       const struct pd_profile_site *site)
{
	pd_put_spaces(writer->sink, depth);
	put_location(writer, site->location);
	pd_put(writer->sink, ": ");
}

/*
 * Writes the line that opens a frame: "name:total:head" for a record, "[a:1 @ b]:total:head" for a
 * context, and "site: name:total" for an inlinee. False when memory runs out.
 */
static bool put_heading(struct writer *writer, struct pd_record_walk at)
{
	const struct pd_profile_frame *frames = writer->profile->frames.items;
	const struct pd_profile_site *sites = writer->profile->sites.items;
	if (at.depth)
		start_line(writer, at.depth, &sites[frames[at.frame].site]);
	const bool is_context = writer->profile->has_contexts && !at.depth;
	if (is_context && !pd_gather_path(writer->profile, at.frame, &writer->path))
		return false;
	pd_put(writer->sink, is_context ? "[" : "");
	for (size_t i = writer->path.count; is_context && --i;) {
		put_name(writer, frames[writer->path.items[i]].name);
		pd_put_char(writer->sink, ':');
		put_location(writer, sites[frames[writer->path.items[i - 1]].site].location);
		pd_put(writer->sink, " @ ");
	}
	put_name(writer, frames[at.frame].name);
	pd_put_labelled(writer->sink, is_context ? "]:" : ":", frames[at.frame].total);
	if (!at.depth)
		pd_put_labelled(writer->sink, ":", frames[at.frame].head);
	pd_put_char(writer->sink, '\n');
	return true;
}

/* Ends a line with the list of call targets or vtables that starts at `first_target`. */
static void end_line(const struct writer *writer, uint32_t first_target)
{
	pd_profile_each(target, &writer->profile->targets, first_target) {
		pd_put_char(writer->sink, ' ');
		put_name(writer, target->name);
		pd_put_labelled(writer->sink, ":", target->count);
	}
	pd_put_char(writer->sink, '\n');
}

static void put_body(const struct writer *writer, struct pd_record_walk at)
{
	const struct pd_profile *profile = writer->profile;
	pd_profile_each(site, &profile->sites, profile->frames.items[at.frame].first_site) {
		if (site->has_count) {
			start_line(writer, at.depth + 1, site);
			pd_put_decimal(writer->sink, site->count);
			end_line(writer, site->first_target);
		}
		if (site->first_vtable != PD_NONE) {
			start_line(writer, at.depth + 1, site);
			pd_put(writer->sink, "vtables");
			end_line(writer, site->first_vtable);
		}
	}
}

static void put_metadata(const struct writer *writer, struct pd_record_walk at)
{
	const struct pd_profile_frame *frame = &writer->profile->frames.items[at.frame];
	if (frame->has_checksum) {
		pd_put_spaces(writer->sink, at.depth + 1);
		pd_put_labelled(writer->sink, "!CFGChecksum: ", frame->checksum);
		pd_put_char(writer->sink, '\n');
	}
	if (frame->attributes) {
		pd_put_spaces(writer->sink, at.depth + 1);
		pd_put_labelled(writer->sink, "!Attributes: ", frame->attributes);
		pd_put_char(writer->sink, '\n');
	}
	if (writer->profile->flags.has_split_layout && !at.depth &&
	    !pd_count_inlinees(writer->profile, at.frame))
		pd_put(writer->sink, " !Flat\n");
}

static bool has_byte(struct pd_bytes text, char byte)
{
	return memchr(text.data, byte, text.size);
}

/*
 * Whether LLVM's reader would misread the name. The text form has no quoting, and the reader tells
 * kinds of line apart by their first character. `uses` says where the name occurs, as PD_NAMES_
 * flags.
 */
static bool is_misread(struct pd_bytes name, uint8_t uses, bool has_contexts)
{
	const uint8_t first = name.data[0];
	struct pd_bytes part;
	if (has_byte(name, '\n') || has_byte(name, '\r') || has_byte(name, '\0'))
		return true;
	if (uses & PD_NAMES_RECORD &&
	    (has_contexts ? has_byte(name, ':') || pd_bytes_cut(name, " @ ", &part, &part)
			  : first == '#' || first == '['))
		return true;
	return first == ' ' || (uses & PD_NAMES_INLINEE && first >= '0' && first <= '9');
}

static struct pd_error *check_names(const struct pd_profile *profile, const char *path)
{
	PD_FREE uint8_t *uses = pd_name_uses(profile);
	if (!uses)
		return pd_no_memory();
	for (size_t i = 0; i < profile->names.count; i++) {
		const struct pd_bytes name = profile->names.items[i].text;
		if (uses[i] && !name.size)
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: the profile has MD5 names, which clang does not match in text; " USE_BINARY,
				path);
		if (uses[i] && is_misread(name, uses[i], profile->has_contexts))
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: text cannot hold the name \"%.*s\"; " USE_BINARY, path,
				PD_BYTES_ARG(name));
	}
	return NULL;
}

/*
 * Whether the text form would hide that the profile is pre-inlined. Text has no flag for that:
 * LLVM's reader infers it when some frame has the attribute PD_PROFILE_SHOULD_INLINE. If none has,
 * clang would choose what to inline by itself.
 */
static bool hides_preinlining(const struct pd_profile *profile)
{
	bool has_choices = false;
	pd_vec_each(frame, &profile->frames) {
		if (frame->is_listed && frame->attributes & PD_PROFILE_SHOULD_INLINE)
			return false;
		has_choices |= frame->is_listed && frame->link != PD_PROFILE_ROOT;
	}
	return profile->flags.is_preinlined && has_choices;
}

struct pd_error *pd_profile_require_fits_text(const struct pd_profile *profile, const char *path)
{
	const struct {
		bool is_lost;
		const char *what;
	} losses[] = {
		{ profile->flags.is_flow_sensitive, "say that the profile is flow-sensitive" },
		{ profile->flags.is_partial, "say that the profile is partial" },
		{ hides_preinlining(profile), "say that the pre-inliner chose to inline nothing" },
		{ profile->symbols.count || profile->origin.hashed_symbols.size,
		  "hold the symbol list" },
	};
	for (size_t i = 0; i < PD_COUNT(losses); i++) {
		if (losses[i].is_lost)
			return pd_error_create(PD_ERROR_REFUSED, "%s: text cannot %s; " USE_BINARY,
					       path, losses[i].what);
	}
	return check_names(profile, path);
}

struct pd_error *pd_profile_write_text(struct pd_profile *profile, enum pd_escape escape,
				       struct pd_sink *sink)
{
	PD_SCOPED(writer) writer = { .profile = profile, .sink = sink, .escape = escape };
	if (!pd_profile_sort(profile, &writer.order))
		return pd_no_memory();
	pd_vec_each(record, &writer.order.by_total) {
		struct pd_record_walk at = { .frame = *record };
		do {
			if (at.is_closing)
				put_metadata(&writer, at);
			else if (put_heading(&writer, at))
				put_body(&writer, at);
			else
				return pd_no_memory();
		} while (pd_record_walk_next(profile, &at));
	}
	return NULL;
}
