#include "profile/write.h"

#include "base/escape.h"
#include "codec/demangle.h"

/* A record to start, or one whose inlined records are all written. */
struct step {
	uint32_t frame, depth;
	bool is_closing;
};

struct writer {
	const struct pd_profile *profile;
	struct pd_sink *sink;
	uint32_t *depths; /* for each frame, how many are above it */
	PD_VEC(struct step) pending;
	PD_VEC(uint32_t) records;
	PD_VEC(uint32_t) scratch;
	PD_VEC(uint32_t) targets;
};

static void writer_deinit(struct writer *writer)
{
	free(writer->depths);
	pd_vec_free(&writer->pending);
	pd_vec_free(&writer->records);
	pd_vec_free(&writer->scratch);
	pd_vec_free(&writer->targets);
}

static int compare_names(const struct pd_profile *profile, uint32_t a, uint32_t b)
{
	return pd_bytes_compare(profile->names.items[a].text, profile->names.items[b].text);
}

static int compare_sites(const void *left, const void *right, void *context)
{
	const struct pd_profile_site *sites =
		((const struct writer *)context)->profile->sites.items;
	const uint64_t a = pd_location_key(sites[*(const uint32_t *)left].location);
	const uint64_t b = pd_location_key(sites[*(const uint32_t *)right].location);
	return PD_COMPARE(a, b);
}

static int compare_targets(const void *left, const void *right, void *context)
{
	const struct pd_profile *profile = ((const struct writer *)context)->profile;
	const struct pd_profile_target *a = &profile->targets.items[*(const uint32_t *)left];
	const struct pd_profile_target *b = &profile->targets.items[*(const uint32_t *)right];
	return a->count != b->count ? PD_COMPARE(b->count, a->count)
				    : compare_names(profile, a->name, b->name);
}

/* By the call site and then the name where the two paths part; a path before its extensions. */
static int compare_paths(const void *left, const void *right, void *context)
{
	const struct writer *writer = context;
	const struct pd_profile_frame *frames = writer->profile->frames.items;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const int by_length = PD_COMPARE(writer->depths[a], writer->depths[b]);
	while (writer->depths[a] > writer->depths[b])
		a = frames[a].parent;
	while (writer->depths[b] > writer->depths[a])
		b = frames[b].parent;
	if (a == b)
		return by_length;
	while (frames[a].parent != frames[b].parent) {
		a = frames[a].parent;
		b = frames[b].parent;
	}
	return frames[a].site != frames[b].site
		       ? compare_sites(&frames[a].site, &frames[b].site, context)
		       : compare_names(writer->profile, frames[a].name, frames[b].name);
}

static int compare_records(const void *left, const void *right, void *context)
{
	const struct pd_profile_frame *frames =
		((const struct writer *)context)->profile->frames.items;
	const uint64_t a = frames[*(const uint32_t *)left].total,
		       b = frames[*(const uint32_t *)right].total;
	return a != b ? PD_COMPARE(b, a) : compare_paths(left, right, context);
}

#define SORT(vec, compare, writer)                                                             \
	((vec)->count > 1                                                                      \
		 ? qsort_r((vec)->items, (vec)->count, sizeof(*(vec)->items), compare, writer) \
		 : (void)0)

static void put_name(const struct writer *writer, uint32_t name)
{
	pd_put_escaped(writer->sink, writer->profile->names.items[name].text, PD_ESCAPE_TEXT);
}

static void put_location(const struct writer *writer, uint32_t site)
{
	const struct pd_profile_location location = writer->profile->sites.items[site].location;
	pd_put_decimal(writer->sink, location.offset);
	if (location.discriminator)
		pd_put_labelled(writer->sink, ".", location.discriminator);
}

/* Leaves in `scratch` the frames from this one outwards. */
static bool gather_path(struct writer *writer, uint32_t frame)
{
	writer->scratch.count = 0;
	for (; frame != PD_NONE; frame = writer->profile->frames.items[frame].parent) {
		if (!pd_vec_push(&writer->scratch, frame))
			return false;
	}
	return true;
}

static bool put_heading(struct writer *writer, struct step step)
{
	const struct pd_profile_frame *frames = writer->profile->frames.items;
	if (step.depth) {
		pd_put_spaces(writer->sink, step.depth);
		put_location(writer, frames[step.frame].site);
		pd_put(writer->sink, ": ");
	}
	const bool is_context = writer->profile->has_contexts && !step.depth;
	if (is_context && !gather_path(writer, step.frame))
		return false;
	pd_put(writer->sink, is_context ? "[" : "");
	for (size_t i = writer->scratch.count; is_context && --i;) {
		put_name(writer, frames[writer->scratch.items[i]].name);
		pd_put_char(writer->sink, ':');
		put_location(writer, frames[writer->scratch.items[i - 1]].site);
		pd_put(writer->sink, " @ ");
	}
	put_name(writer, frames[step.frame].name);
	pd_put_labelled(writer->sink, is_context ? "]:" : ":", frames[step.frame].total);
	if (!step.depth)
		pd_put_labelled(writer->sink, ":", frames[step.frame].head);
	pd_put_char(writer->sink, '\n');
	return true;
}

static bool put_body_line(struct writer *writer, uint32_t number, uint32_t depth)
{
	const struct pd_profile *profile = writer->profile;
	const struct pd_profile_site *site = &profile->sites.items[number];
	writer->targets.count = 0;
	for (uint32_t i = site->first_target; i != PD_NONE; i = profile->targets.items[i].next) {
		if (!pd_vec_push(&writer->targets, i))
			return false;
	}
	SORT(&writer->targets, compare_targets, writer);
	pd_put_spaces(writer->sink, depth + 1);
	put_location(writer, number);
	pd_put_labelled(writer->sink, ": ", site->count);
	pd_vec_each(target, &writer->targets) {
		pd_put_char(writer->sink, ' ');
		put_name(writer, profile->targets.items[*target].name);
		pd_put_labelled(writer->sink, ":", profile->targets.items[*target].count);
	}
	pd_put_char(writer->sink, '\n');
	return true;
}

static bool put_body(struct writer *writer, struct step step)
{
	const struct pd_profile *profile = writer->profile;
	writer->scratch.count = 0;
	for (uint32_t i = profile->frames.items[step.frame].first_site; i != PD_NONE;
	     i = profile->sites.items[i].next) {
		if (profile->sites.items[i].has_count && !pd_vec_push(&writer->scratch, i))
			return false;
	}
	SORT(&writer->scratch, compare_sites, writer);
	pd_vec_each(site, &writer->scratch) {
		if (!put_body_line(writer, *site, step.depth))
			return false;
	}
	return true;
}

static bool schedule_inlined(struct writer *writer, struct step step)
{
	const struct pd_profile *profile = writer->profile;
	const struct pd_profile_frame *frames = profile->frames.items;
	writer->scratch.count = 0;
	for (uint32_t site = frames[step.frame].first_site; site != PD_NONE;
	     site = profile->sites.items[site].next) {
		for (uint32_t i = profile->sites.items[site].first_child; i != PD_NONE;
		     i = frames[i].next) {
			if (frames[i].link == PD_PROFILE_INLINED && frames[i].is_listed &&
			    !pd_vec_push(&writer->scratch, i))
				return false;
		}
	}
	SORT(&writer->scratch, compare_paths, writer);
	if (!pd_vec_reserve(&writer->pending, writer->scratch.count + 1))
		return false;
	writer->pending.items[writer->pending.count++] =
		(struct step){ step.frame, step.depth, true };
	for (size_t i = writer->scratch.count; i--;)
		writer->pending.items[writer->pending.count++] =
			(struct step){ writer->scratch.items[i], step.depth + 1, false };
	return true;
}

static void put_metadata(const struct writer *writer, struct step step)
{
	const struct pd_profile_frame *frame = &writer->profile->frames.items[step.frame];
	if (frame->has_checksum) {
		pd_put_spaces(writer->sink, step.depth + 1);
		pd_put_labelled(writer->sink, "!CFGChecksum: ", frame->checksum);
		pd_put_char(writer->sink, '\n');
	}
	if (frame->attributes) {
		pd_put_spaces(writer->sink, step.depth + 1);
		pd_put_labelled(writer->sink, "!Attributes: ", frame->attributes);
		pd_put_char(writer->sink, '\n');
	}
}

static bool sort_records(struct writer *writer)
{
	const struct pd_profile *profile = writer->profile;
	writer->depths = pd_alloc_array(profile->frames.count, sizeof(*writer->depths));
	for (uint32_t i = 0; writer->depths && i < profile->frames.count; i++) {
		const struct pd_profile_frame *frame = &profile->frames.items[i];
		writer->depths[i] =
			frame->parent == PD_NONE ? 0 : writer->depths[frame->parent] + 1;
		if (frame->is_listed && frame->link != PD_PROFILE_INLINED &&
		    !pd_vec_push(&writer->records, i))
			return false;
	}
	SORT(&writer->records, compare_records, writer);
	return writer->depths;
}

struct pd_error *pd_profile_write(const struct pd_profile *profile, struct pd_sink *sink)
{
	PD_SCOPED(writer) writer = { .profile = profile, .sink = sink };
	if (!sort_records(&writer))
		return pd_no_memory();
	pd_vec_each(record, &writer.records) {
		if (!pd_vec_push(&writer.pending, (struct step){ .frame = *record }))
			return pd_no_memory();
		while (writer.pending.count) {
			const struct step step = writer.pending.items[--writer.pending.count];
			if (step.is_closing)
				put_metadata(&writer, step);
			else if (!put_heading(&writer, step) || !put_body(&writer, step) ||
				 !schedule_inlined(&writer, step))
				return pd_no_memory();
		}
	}
	return NULL;
}

/* The same profile with every call made from one site. */
static struct pd_error *merge_sites(const struct pd_profile *profile, struct pd_profile *ret)
{
	PD_FREE uint32_t *merged = pd_alloc_array(profile->frames.count, sizeof(*merged));
	if (!merged)
		return pd_no_memory();
	for (uint32_t i = 0; i < profile->frames.count; i++) {
		const struct pd_profile_frame *frame = &profile->frames.items[i];
		const struct pd_profile_name *text = pd_profile_name_of(profile, i);
		const uint32_t name = pd_profile_name(ret, text->guid, text->text);
		merged[i] = frame->parent == PD_NONE
				    ? pd_profile_root(ret, name)
				    : pd_profile_child(
					      ret,
					      pd_profile_site(ret, merged[frame->parent],
							      (struct pd_profile_location){ 0 }),
					      name, PD_PROFILE_CALLED);
		if (merged[i] == PD_NONE)
			return pd_no_memory();
		pd_saturating_add(&ret->frames.items[merged[i]].total, frame->total);
		ret->frames.items[merged[i]].is_listed |= frame->is_listed && frame->total;
	}
	return NULL;
}

struct pd_error *pd_profile_write_folded(const struct pd_profile *profile, bool demangle,
					 struct pd_sink *sink)
{
	PD_SCOPED(pd_profile) merged = { 0 };
	PD_TRY(merge_sites(profile, &merged));
	PD_SCOPED(writer) writer = { .profile = &merged, .sink = sink };
	PD_SCOPED(pd_sink) readable = { 0 };
	if (!sort_records(&writer))
		return pd_no_memory();
	pd_vec_each(record, &writer.records) {
		if (!gather_path(&writer, *record))
			return pd_no_memory();
		for (size_t i = writer.scratch.count; i--;) {
			const struct pd_bytes name =
				pd_profile_name_of(&merged, writer.scratch.items[i])->text;
			readable.size = 0;
			if (demangle)
				pd_demangle_short(name, &readable);
			pd_put_escaped(sink, readable.size ? pd_sink_bytes(&readable) : name,
				       PD_ESCAPE_TEXT);
			pd_put(sink, i ? ";" : "");
		}
		pd_put_labelled(sink, " ", merged.frames.items[*record].total);
		pd_put_char(sink, '\n');
	}
	return NULL;
}
