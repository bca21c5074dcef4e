/*
 * Writes the extensible binary form (see extbinary.h), as LLVM's SampleProfileWriterExtBinary does.
 * Each section is built in memory, since the table at the start of the file needs their sizes.
 */
#include <assert.h>
#include <zlib.h>

#include "base/store.h"
#include "object/names/suffixes.h"
#include "pgo/profdata/extbinary.h"
#include "pgo/profdata/walk.h"
#include "pgo/profdata/write.h"
#include "pgo/profile/summary.h"

#define MAX_SECTIONS 9

struct section {
	enum pd_extbinary_section type;
	uint64_t flags;
	struct pd_sink bytes;
};

struct writer {
	const struct pd_profile *profile;
	struct pd_profile_order order;
	uint8_t *uses;		/* for each name */
	uint32_t *names;	/* for each name, its number in the file */
	uint32_t *record_names; /* for each record, the number of its name or context in the file */
	uint64_t *offsets;	/* for each record, in its section */
	bool has_md5_names, has_vtables, has_checksums, has_attributes;
	struct section sections[MAX_SECTIONS]; /* in the order in which they are to be read */
	size_t count;
};

static void writer_deinit(struct writer *writer)
{
	pd_profile_order_deinit(&writer->order);
	free(writer->uses);
	free(writer->names);
	free(writer->record_names);
	free(writer->offsets);
	for (size_t i = 0; i < writer->count; i++)
		pd_sink_deinit(&writer->sections[i].bytes);
}

static void put_uleb(struct pd_sink *sink, uint64_t value)
{
	uint8_t *room = pd_sink_room(sink, PD_LONGEST_LEB);
	if (room)
		sink->size += (size_t)(pd_store_uleb(room, value) - room);
}

static void put_u64(struct pd_sink *sink, uint64_t value)
{
	uint8_t bytes[sizeof(value)];
	pd_store_u64(bytes, value, false);
	pd_put_data(sink, bytes, sizeof(bytes));
}

static void put_location(struct pd_sink *sink, struct pd_profile_location location)
{
	put_uleb(sink, location.offset);
	put_uleb(sink, location.discriminator);
}

static uint64_t flag_if(bool condition, uint64_t flag)
{
	return condition ? flag : 0;
}

static struct pd_sink *add_section(struct writer *writer, enum pd_extbinary_section type,
				   uint64_t flags)
{
	assert(writer->count < MAX_SECTIONS);
	writer->sections[writer->count] = (struct section){ .type = type, .flags = flags };
	return &writer->sections[writer->count++].bytes;
}

static struct pd_error *put_summary(struct writer *writer)
{
	const struct pd_profile *profile = writer->profile;
	struct pd_profile_summary summary;
	PD_TRY(pd_profile_summarize(profile, &summary));
	struct pd_sink *sink = add_section(
		writer, PD_SEC_SUMMARY,
		flag_if(profile->flags.is_partial, PD_SUMMARY_IS_PARTIAL) |
			flag_if(profile->has_contexts, PD_SUMMARY_HAS_CONTEXTS) |
			flag_if(profile->flags.is_flow_sensitive, PD_SUMMARY_IS_FLOW_SENSITIVE) |
			flag_if(profile->flags.is_preinlined, PD_SUMMARY_IS_PREINLINED) |
			flag_if(writer->has_vtables, PD_SUMMARY_HAS_VTABLES));
	const uint64_t fields[] = { summary.total, summary.highest,   summary.highest_head,
				    summary.lines, summary.functions, PD_CUTOFF_COUNT };
	for (size_t i = 0; i < PD_COUNT(fields); i++)
		put_uleb(sink, fields[i]);
	for (size_t i = 0; i < PD_CUTOFF_COUNT; i++) {
		put_uleb(sink, summary.entries[i].cutoff);
		put_uleb(sink, summary.entries[i].least);
		put_uleb(sink, summary.entries[i].lines);
	}
	return NULL;
}

/* Without the flag for unique names clang cuts .__uniq.N off, so it is set for MD5 names too. */
static struct pd_error *put_names(struct writer *writer, const char *path)
{
	const struct pd_profile *profile = writer->profile;
	bool are_unique = profile->flags.has_unique_names;
	uint32_t count = 0;
	pd_vec_each(name, &writer->order.names) {
		if (!writer->uses[*name])
			continue;
		writer->names[*name] = count++;
		are_unique |= pd_unique_suffix(profile->names.items[*name].text).size != 0;
	}
	struct pd_sink *sink =
		add_section(writer, PD_SEC_NAMES,
			    flag_if(writer->has_md5_names, PD_NAMES_ARE_MD5 | PD_NAMES_ARE_FIXED) |
				    flag_if(are_unique, PD_NAMES_ARE_UNIQUE));
	put_uleb(sink, count);
	pd_vec_each(number, &writer->order.names) {
		const struct pd_profile_name *name = &profile->names.items[*number];
		if (!writer->uses[*number])
			continue;
		if (writer->has_md5_names) {
			put_u64(sink, name->guid);
			continue;
		}
		if (memchr(name->text.data, 0, name->text.size))
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: the name that starts with \"%.*s\" has a NUL, which only a profile with MD5 names can hold",
				path, PD_BYTES_ARG(name->text));
		pd_put_bytes(sink, name->text);
		pd_put_char(sink, '\0');
	}
	return NULL;
}

static bool put_contexts(struct writer *writer)
{
	const struct pd_profile *profile = writer->profile;
	const struct pd_profile_frame *frames = profile->frames.items;
	const struct pd_frame_list *records = &writer->order.by_path;
	struct pd_sink *sink = add_section(writer, PD_SEC_CONTEXTS, 0);
	PD_FREE_VEC struct pd_frame_list path = { 0 };
	put_uleb(sink, profile->has_contexts ? records->count : 0);
	for (uint32_t i = 0; i < records->count; i++) {
		const uint32_t record = records->items[i];
		writer->record_names[record] =
			profile->has_contexts ? i : writer->names[frames[record].name];
		if (!profile->has_contexts)
			continue;
		if (!pd_gather_path(profile, record, &path))
			return false;
		put_uleb(sink, path.count);
		for (size_t at = path.count; at--;) {
			put_uleb(sink, writer->names[frames[path.items[at]].name]);
			put_location(
				sink,
				at ? profile->sites.items[frames[path.items[at - 1]].site].location
				   : (struct pd_profile_location){ 0 });
		}
	}
	return true;
}

static void put_frame_name(const struct writer *writer, struct pd_sink *sink,
			   struct pd_record_walk at)
{
	const struct pd_profile_frame *frame = &writer->profile->frames.items[at.frame];
	if (at.depth)
		put_location(sink, writer->profile->sites.items[frame->site].location);
	put_uleb(sink, at.depth ? writer->names[frame->name] : writer->record_names[at.frame]);
}

static void put_targets(const struct writer *writer, struct pd_sink *sink, uint32_t first)
{
	uint32_t count = 0;
	pd_profile_each(target, &writer->profile->targets, first)
		count++;
	put_uleb(sink, count);
	pd_profile_each(target, &writer->profile->targets, first) {
		put_uleb(sink, writer->names[target->name]);
		put_uleb(sink, target->count);
	}
}

static bool has_line(const struct pd_profile_site *site, bool of_vtables)
{
	return of_vtables ? site->first_vtable != PD_NONE : site->has_count;
}

static void put_lines(const struct writer *writer, struct pd_sink *sink, uint32_t frame,
		      bool of_vtables)
{
	const struct pd_profile *profile = writer->profile;
	const uint32_t first = profile->frames.items[frame].first_site;
	uint32_t count = 0;
	pd_profile_each(site, &profile->sites, first)
		count += has_line(site, of_vtables);
	put_uleb(sink, count);
	pd_profile_each(site, &profile->sites, first) {
		if (!has_line(site, of_vtables))
			continue;
		put_location(sink, site->location);
		if (!of_vtables)
			put_uleb(sink, site->count);
		put_targets(writer, sink, of_vtables ? site->first_vtable : site->first_target);
	}
}

static void put_record(const struct writer *writer, struct pd_sink *sink, uint32_t record)
{
	const struct pd_profile *profile = writer->profile;
	put_uleb(sink, profile->frames.items[record].head);
	struct pd_record_walk at = { .frame = record };
	do {
		if (!at.is_closing) {
			put_frame_name(writer, sink, at);
			put_uleb(sink, profile->frames.items[at.frame].total);
			put_lines(writer, sink, at.frame, false);
			put_uleb(sink, pd_count_inlinees(profile, at.frame));
		} else if (writer->has_vtables) {
			put_lines(writer, sink, at.frame, true);
		}
	} while (pd_record_walk_next(profile, &at));
}

/* A split layout has two sections of records: those with inlinees, and the flat ones without. */
static bool is_in_section(const struct writer *writer, uint32_t record, bool is_flat)
{
	return !writer->profile->flags.has_split_layout ||
	       is_flat == !pd_count_inlinees(writer->profile, record);
}

/* The table of offsets lets a compiler load only the functions of its module. */
static void put_records(struct writer *writer, bool is_flat)
{
	const uint64_t flags = flag_if(is_flat, PD_SEC_IS_FLAT);
	struct pd_sink *table =
		add_section(writer, PD_SEC_OFFSETS,
			    flags | flag_if(writer->profile->has_contexts, PD_OFFSETS_ARE_ORDERED));
	struct pd_sink *bodies = add_section(writer, PD_SEC_BODIES, flags);
	uint32_t count = 0;
	pd_vec_each(record, &writer->order.by_total) {
		if (!is_in_section(writer, *record, is_flat))
			continue;
		count++;
		writer->offsets[*record] = bodies->size;
		put_record(writer, bodies, *record);
	}
	put_uleb(table, count);
	pd_vec_each(record, &writer->order.by_path) {
		if (!is_in_section(writer, *record, is_flat))
			continue;
		put_uleb(table, writer->record_names[*record]);
		put_uleb(table, writer->offsets[*record]);
	}
}

static int compare_symbols(const void *left, const void *right)
{
	return pd_bytes_compare(*(const struct pd_bytes *)left, *(const struct pd_bytes *)right);
}

static void put_symbols(struct writer *writer)
{
	const struct pd_bytes hashed = writer->profile->origin.hashed_symbols;
	struct pd_sink *sink =
		add_section(writer, PD_SEC_SYMBOLS, flag_if(hashed.size, PD_SYMBOLS_ARE_MD5));
	if (hashed.size) {
		pd_put_bytes(sink, hashed);
		return;
	}
	pd_vec_each(symbol, &writer->profile->symbols) {
		if (symbol != writer->profile->symbols.items && pd_bytes_equal(symbol[-1], *symbol))
			continue;
		pd_put_bytes(sink, *symbol);
		pd_put_char(sink, '\0');
	}
}

static void put_metadata(struct writer *writer)
{
	const struct pd_profile *profile = writer->profile;
	struct pd_sink *sink =
		add_section(writer, PD_SEC_METADATA,
			    flag_if(writer->has_checksums, PD_METADATA_HAS_CHECKSUMS) |
				    flag_if(writer->has_attributes, PD_METADATA_HAS_ATTRIBUTES));
	if (!writer->has_checksums && !writer->has_attributes)
		return;
	pd_vec_each(record, &writer->order.by_path) {
		struct pd_record_walk at = { .frame = *record };
		do {
			if (at.is_closing)
				continue;
			put_frame_name(writer, sink, at);
			if (writer->has_checksums)
				put_uleb(sink, profile->frames.items[at.frame].checksum);
			if (writer->has_attributes)
				put_uleb(sink, profile->frames.items[at.frame].attributes);
			if (!profile->has_contexts)
				put_uleb(sink, pd_count_inlinees(profile, at.frame));
		} while (!profile->has_contexts && pd_record_walk_next(profile, &at));
	}
}

static bool compress_section(struct section *section)
{
	const struct pd_bytes plain = pd_sink_bytes(&section->bytes);
	section->flags |= PD_SEC_IS_COMPRESSED;
	if (!plain.size)
		return true;
	uLongf size = compressBound(plain.size);
	PD_FREE uint8_t *packed = malloc(size);
	if (!packed || compress(packed, &size, plain.data, plain.size) != Z_OK)
		return false;
	section->bytes.size = 0;
	put_uleb(&section->bytes, plain.size);
	put_uleb(&section->bytes, size);
	pd_put_data(&section->bytes, packed, size);
	return !section->bytes.error;
}

static struct pd_error *put_file(struct writer *writer, struct pd_sink *sink)
{
	for (size_t i = 0; i < writer->count; i++) {
		if (writer->sections[i].bytes.error || (writer->profile->flags.is_compressed &&
							!compress_section(&writer->sections[i])))
			return pd_no_memory();
	}
	uint8_t start[2 * PD_LONGEST_LEB];
	const struct pd_profile_origin *origin = &writer->profile->origin;
	const uint64_t version =
		origin->hashed_symbols.size ? origin->version : PD_EXTBINARY_VERSION;
	const uint8_t *end = pd_store_uleb(pd_store_uleb(start, PD_EXTBINARY_MAGIC), version);
	pd_put_data(sink, start, (size_t)(end - start));
	put_u64(sink, writer->count);
	uint64_t offset = (uint64_t)(end - start) + (1 + 4 * writer->count) * sizeof(uint64_t);
	for (size_t i = 0; i < writer->count; i++) {
		put_u64(sink, writer->sections[i].type);
		put_u64(sink, writer->sections[i].flags);
		put_u64(sink, offset);
		put_u64(sink, writer->sections[i].bytes.size);
		offset += writer->sections[i].bytes.size;
	}
	for (size_t i = 0; i < writer->count; i++)
		pd_put_bytes(sink, pd_sink_bytes(&writer->sections[i].bytes));
	return NULL;
}

static struct pd_error *choose_features(struct writer *writer, const char *path)
{
	const struct pd_profile *profile = writer->profile;
	writer->has_md5_names = profile->flags.has_md5_names;
	writer->has_attributes = profile->has_contexts || profile->flags.is_preinlined;
	for (size_t i = 0; i < profile->names.count; i++) {
		writer->has_md5_names |= writer->uses[i] && !profile->names.items[i].text.size;
		writer->has_vtables |= (writer->uses[i] & PD_NAMES_VTABLE) != 0;
		if (profile->has_contexts && writer->uses[i] & PD_NAMES_INLINEE)
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: the profile has both contexts and inlinees, which only text can hold",
				path);
	}
	pd_vec_each(frame, &profile->frames) {
		writer->has_checksums |= frame->is_listed && frame->has_checksum;
		writer->has_attributes |= frame->is_listed && frame->attributes;
	}
	return NULL;
}

struct pd_error *pd_profile_write_binary(struct pd_profile *profile, const char *path,
					 struct pd_sink *sink)
{
	PD_SCOPED(writer) writer = {
		.profile = profile,
		.uses = pd_name_uses(profile),
		.names = pd_alloc_array(profile->names.count, sizeof(*writer.names)),
		.record_names = pd_alloc_array(profile->frames.count, sizeof(*writer.record_names)),
		.offsets = pd_alloc_array(profile->frames.count, sizeof(*writer.offsets)),
	};
	if (!writer.uses || !writer.names || !writer.record_names || !writer.offsets ||
	    !pd_profile_sort(profile, &writer.order))
		return pd_no_memory();
	pd_vec_sort(&profile->symbols, compare_symbols);
	PD_TRY(choose_features(&writer, path));
	PD_TRY(put_summary(&writer));
	PD_TRY(put_names(&writer, path));
	if (!put_contexts(&writer))
		return pd_no_memory();
	put_records(&writer, false);
	if (profile->flags.has_split_layout)
		put_records(&writer, true);
	put_symbols(&writer);
	put_metadata(&writer);
	return put_file(&writer, sink);
}
