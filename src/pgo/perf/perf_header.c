/* The layout is that of Linux's tools/perf/Documentation/perf.data-file-format.txt. */
#include "pgo/perf/perf_header.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "base/bounds.h"

#define PIPE_HEADER_BYTES 16
#define FILE_HEADER_BYTES 104
#define SECTION_BYTES 16 /* an offset and a size */

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_EVENT_DESC = 12,
	FEATURE_DIR_FORMAT = 24,
};

/* Newer than some systems' <linux/perf_event.h>, or perf's own. */
#define BRANCH_HW_INDEX (1u << 17)
#define MISC_BUILD_ID_SIZE (1u << 15)
#define EVENT_UPDATE_NAME 2

/* The bit-fields of perf_event_attr. */
enum flag {
	FLAG_INHERIT = 1,
	FLAG_FREQUENCY = 10,
	FLAG_SAMPLE_ID_ALL = 18,
};

static const char too_short[] = "a part of the header is shorter than its contents";

void pd_perf_header_deinit(struct pd_perf_header *header)
{
	pd_vec_free(&header->attrs);
	pd_u64map_deinit(&header->attr_by_id);
}

static bool name_event(struct pd_perf_header *header, size_t number, struct pd_bytes name)
{
	struct pd_recorded_names *events = &header->recording->events;
	struct pd_perf_attr *attr = &header->attrs.items[number];
	const uint32_t event = pd_intern(events, name);
	if (event == PD_NONE)
		return false;
	events->items[event].usual_name = attr->usual_name;
	attr->event = event;
	return true;
}

/* NULL for an event that only some processors have. */
static const char *usual_name_of(uint32_t type, uint64_t config)
{
	static const char *const names[][10] = {
		[PERF_TYPE_HARDWARE] = { "cycles", "instructions", "cache-references",
					 "cache-misses", "branches", "branch-misses", "bus-cycles",
					 "stalled-cycles-frontend", "stalled-cycles-backend",
					 "ref-cycles" },
		[PERF_TYPE_SOFTWARE] = { "cpu-clock", "task-clock", "page-faults",
					 "context-switches", "cpu-migrations", "minor-faults",
					 "major-faults", "alignment-faults", "emulation-faults" },
	};
	/* The upper half tells the kinds of core of a hybrid processor apart. */
	const uint32_t number = (uint32_t)config;
	return type < PD_COUNT(names) && number < PD_COUNT(names[0]) ? names[type][number] : NULL;
}

/*
 * Gives the last event a provisional name, which stays if the recording has lost its list of names.
 */
static bool name_by_number(struct pd_perf_header *header, uint32_t type, uint64_t config)
{
	char numbers[64];
	snprintf(numbers, sizeof(numbers), "type%" PRIu32 "-%#" PRIx64, type, config);
	const char *usual = pd_vec_last(&header->attrs)->usual_name = usual_name_of(type, config);
	return name_event(header, header->attrs.count - 1, pd_bytes_of(usual ? usual : numbers));
}

static enum pd_branch_use branch_use_of(uint64_t type)
{
	const uint64_t filters = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
				 PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_COND |
				 PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL;
	if (type & PERF_SAMPLE_BRANCH_CALL_STACK)
		return PD_BRANCHES_STACK;
	return type & filters && !(type & PERF_SAMPLE_BRANCH_ANY) ? PD_BRANCHES_FILTERED
								  : PD_BRANCHES_ALL;
}

/* An older perf has a shorter attr, whose missing fields are 0. */
static uint64_t field_at(const struct pd_section *attr, size_t offset)
{
	struct pd_cursor cur = pd_cursor_at(attr, offset);
	return pd_cursor_u64(&cur);
}

/* The bit-fields follow read_format. A big-endian compiler fills them from the top bit. */
static bool has_flag(const struct pd_section *attr, enum flag flag)
{
	const uint64_t flags = field_at(attr, offsetof(struct perf_event_attr, read_format) + 8);
	return flags >> (attr->big_endian ? 63 - flag : flag) & 1;
}

/* Adds a word to the head for each of `fields` that the sample has. Returns where they start. */
static uint8_t add_fields(struct pd_sample_head *head, uint64_t sample_type, uint64_t fields)
{
	const uint8_t start = head->size;
	head->size +=
		(uint8_t)(sizeof(uint64_t) * (size_t)__builtin_popcountll(sample_type & fields));
	return start;
}

static struct pd_sample_head head_of(uint64_t sample_type)
{
	struct pd_sample_head head = { 0 };
	add_fields(&head, sample_type, PERF_SAMPLE_IDENTIFIER);
	head.ip = add_fields(&head, sample_type, PERF_SAMPLE_IP);
	head.pid_and_thread = add_fields(&head, sample_type, PERF_SAMPLE_TID);
	head.time = add_fields(&head, sample_type, PERF_SAMPLE_TIME);
	add_fields(&head, sample_type,
		   PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
	head.period = add_fields(&head, sample_type, PERF_SAMPLE_PERIOD);
	return head;
}

static struct pd_error *add_attr(struct pd_perf_header *header, struct pd_bytes bytes,
				 struct pd_bytes ids)
{
	const struct pd_section attr = pd_perf_section(bytes, header->big_endian);
	const uint64_t branch_type =
		field_at(&attr, offsetof(struct perf_event_attr, branch_sample_type));
	const uint64_t sample_type = field_at(&attr, offsetof(struct perf_event_attr, sample_type));
	const struct pd_perf_attr parsed = {
		.sample_type = sample_type,
		.head = head_of(sample_type),
		.read_format = field_at(&attr, offsetof(struct perf_event_attr, read_format)),
		.branches = branch_use_of(branch_type),
		.period =
			has_flag(&attr, FLAG_FREQUENCY)
				? 0
				: field_at(&attr, offsetof(struct perf_event_attr, sample_period)),
		.is_inherited = has_flag(&attr, FLAG_INHERIT),
		.has_sample_id = has_flag(&attr, FLAG_SAMPLE_ID_ALL),
		.has_branch_index = branch_type & BRANCH_HW_INDEX,
	};
	struct pd_recording *recording = header->recording;
	recording->has_stack_dumps |= (parsed.sample_type & PERF_SAMPLE_STACK_USER) != 0;
	recording->has_callchains |= (parsed.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
	recording->lacks_pids |= !(parsed.sample_type & PERF_SAMPLE_TID);
	recording->has_clock = (recording->has_clock || !header->attrs.count) &&
			       parsed.has_sample_id && (parsed.sample_type & PERF_SAMPLE_TIME);
	struct pd_cursor cur = pd_cursor_at(&attr, 0);
	if (!pd_vec_push(&header->attrs, parsed) ||
	    !name_by_number(header, pd_cursor_u32(&cur),
			    field_at(&attr, offsetof(struct perf_event_attr, config))))
		return pd_no_memory();
	for (size_t at = 0; at + sizeof(uint64_t) <= ids.size; at += sizeof(uint64_t)) {
		uint32_t *slot = pd_u64map_at(&header->attr_by_id,
					      pd_load_u64(ids.data + at, header->big_endian));
		if (!slot)
			return pd_no_memory();
		*slot = (uint32_t)header->attrs.count - 1;
	}
	return NULL;
}

/* The take_ functions return false when memory runs out, and report damage through the cursor. */

static bool take_event_names(struct pd_perf_header *header, struct pd_cursor *cur)
{
	const uint32_t count = pd_cursor_u32(cur), attr_size = pd_cursor_u32(cur);
	for (uint32_t i = 0; i < count && !cur->why; i++) {
		pd_cursor_bytes(cur, attr_size, too_short);
		const uint64_t ids = pd_cursor_u32(cur);
		const struct pd_bytes name = pd_cursor_bytes(cur, pd_cursor_u32(cur), too_short);
		const struct pd_bytes id = pd_cursor_bytes(cur, ids * sizeof(uint64_t), too_short);
		const uint32_t attr =
			id.size ? pd_u64map_get(&header->attr_by_id,
						pd_load_u64(id.data, header->big_endian))
				: i;
		if (!cur->why && attr < header->attrs.count &&
		    !name_event(header, attr, pd_perf_string(name)))
			return false;
	}
	return true;
}

static bool take_build_id(struct pd_perf_header *header, uint16_t misc, struct pd_cursor *cur,
			  size_t size)
{
	const struct pd_bytes body = pd_cursor_bytes(cur, size, too_short);
	/* The body is a pid, 24 bytes that hold the ID and perhaps its size, and the path. */
	const size_t id_at = sizeof(uint32_t), path_at = id_at + 24;
	if (body.size < path_at) {
		pd_cursor_fail(cur, too_short);
		return true;
	}
	const size_t id_size = misc & MISC_BUILD_ID_SIZE ? body.data[id_at + PD_BUILD_ID_BYTES]
							 : PD_BUILD_ID_BYTES;
	struct pd_bytes path = pd_perf_string(pd_bytes_skip(body, path_at));
	const uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return true;
	/* Where perf found the kernel's image, it lists it by that path. */
	if (mode == PERF_RECORD_MISC_KERNEL && pd_bytes_contains(path, "vmlinu"))
		path = pd_bytes_of(PD_KERNEL_PATH);
	return pd_list_build_id(
		&header->recording->files, path,
		(struct pd_bytes){ body.data + id_at, PD_MIN(id_size, PD_BUILD_ID_BYTES) });
}

static bool take_build_ids(struct pd_perf_header *header, struct pd_cursor *cur)
{
	while (pd_cursor_left(cur)) {
		pd_cursor_u32(cur);
		const uint16_t misc = pd_cursor_u16(cur), size = pd_cursor_u16(cur);
		if (!take_build_id(header, misc, cur, size - (size_t)PD_RECORD_HEADER_BYTES))
			return false;
	}
	return true;
}

static struct pd_error *take_attr(struct pd_perf_header *header, struct pd_cursor *cur)
{
	struct pd_cursor sized = pd_cursor_at(cur->section, offsetof(struct perf_event_attr, size));
	const uint32_t size = pd_cursor_u32(&sized);
	const struct pd_bytes attr =
		pd_cursor_bytes(cur, PD_MAX(size, PERF_ATTR_SIZE_VER0), too_short);
	return cur->why ? NULL
			: add_attr(header, attr,
				   pd_cursor_bytes(cur, pd_cursor_left(cur), too_short));
}

static bool take_event_update(struct pd_perf_header *header, struct pd_cursor *cur)
{
	const uint64_t kind = pd_cursor_u64(cur);
	const uint32_t attr = pd_u64map_get(&header->attr_by_id, pd_cursor_u64(cur));
	const struct pd_bytes name = pd_cursor_bytes(cur, pd_cursor_left(cur), too_short);
	return kind != EVENT_UPDATE_NAME || attr == PD_NONE ||
	       name_event(header, attr, pd_perf_string(name));
}

struct pd_error *pd_perf_header_take(struct pd_perf_header *header, const char *path,
				     const struct pd_perf_record *record)
{
	const struct pd_section body = pd_perf_section(record->body, header->big_endian);
	struct pd_cursor cur = pd_cursor_at(&body, 0);
	bool succeeded = true;
	if (record->type == PD_RECORD_ATTR)
		PD_TRY(take_attr(header, &cur));
	else if (record->type == PD_RECORD_BUILD_ID)
		succeeded = take_build_id(header, record->misc, &cur, body.size);
	else if (record->type == PD_RECORD_EVENT_UPDATE)
		succeeded = take_event_update(header, &cur);
	else if (record->type == PD_RECORD_FEATURE && pd_cursor_u64(&cur) == FEATURE_EVENT_DESC)
		succeeded = take_event_names(header, &cur);
	if (!succeeded)
		return pd_no_memory();
	return cur.why ? pd_perf_damage(path, record->offset, too_short) : NULL;
}

/* A part of a file, in memory. */
struct part {
	uint64_t offset, size;
	uint8_t *data; /* NULL if the file ends before the part does */
};

static void part_deinit(struct part *part)
{
	free(part->data);
}

/* Reads a perf_file_section, which says where a part is. */
static struct part part_at(struct pd_cursor *cur)
{
	const uint64_t offset = pd_cursor_u64(cur);
	return (struct part){ .offset = offset, .size = pd_cursor_u64(cur) };
}

/* Reads the part into memory. It is no error if the file is too short for it. */
static struct pd_error *load(const struct pd_perf_source *source, struct part *part)
{
	if (part->offset > source->size || part->size > source->size - part->offset)
		return NULL;
	if (part->size > PD_MAX_PERF_HEADER_BYTES)
		return pd_perf_damage(source->path, part->offset,
				      "a part of the header is too large");
	PD_FREE uint8_t *data = malloc(part->size + 1);
	if (!data)
		return pd_no_memory();
	size_t got;
	PD_TRY(pd_perf_source_read(source, part->offset, data, part->size, &got));
	part->data = got == part->size ? PD_TAKE(data) : NULL;
	return NULL;
}

static struct pd_error *require(const struct pd_perf_source *source, struct part *part)
{
	PD_TRY(load(source, part));
	return part->data ? NULL
			  : pd_perf_damage(source->path, PD_MIN(part->offset, source->size),
					   "the file ends within its header");
}

static struct pd_section section_of(const struct pd_perf_header *header, const struct part *part)
{
	return pd_perf_section((struct pd_bytes){ part->data, part->data ? part->size : 0 },
			       header->big_endian);
}

static struct pd_error *read_attrs(struct pd_perf_header *header,
				   const struct pd_perf_source *source, struct part *table,
				   uint64_t entry_size)
{
	if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_BYTES || table->size % entry_size)
		return pd_perf_damage(source->path, PIPE_HEADER_BYTES,
				      "the table of events has an impossible size");
	PD_TRY(require(source, table));
	const struct pd_section entries = section_of(header, table);
	uint64_t id_bytes = 0;
	for (struct pd_cursor cur = pd_cursor_at(&entries, 0); pd_cursor_left(&cur);) {
		const struct pd_bytes attr =
			pd_cursor_bytes(&cur, entry_size - SECTION_BYTES, too_short);
		PD_SCOPED(part) ids = part_at(&cur);
		PD_TRY(require(source, &ids));
		/* Otherwise a small file could have one list of IDs read over and over. */
		if ((id_bytes += ids.size) > source->size)
			return pd_perf_damage(source->path, ids.offset,
					      "the events share their IDs");
		PD_TRY(add_attr(header, attr, (struct pd_bytes){ ids.data, ids.size }));
	}
	return NULL;
}

/* After the data is a table with a section for each feature that the header has a bit for. */
static struct pd_error *read_feature(struct pd_perf_header *header,
				     const struct pd_perf_source *source, uint64_t bits,
				     enum feature feature)
{
	if (!(bits >> feature & 1))
		return NULL;
	const uint64_t before = (uint64_t)__builtin_popcountll(bits & ((1u << feature) - 1));
	PD_SCOPED(part) entry = { .offset = header->data_end + before * SECTION_BYTES,
				  .size = SECTION_BYTES };
	PD_TRY(load(source, &entry));
	const struct pd_section place = section_of(header, &entry);
	struct pd_cursor cur = pd_cursor_at(&place, 0);
	PD_SCOPED(part) part = part_at(&cur);
	if (entry.data)
		PD_TRY(load(source, &part));
	header->is_cut |= !part.data;
	if (!part.data)
		return NULL;
	const struct pd_section bytes = section_of(header, &part);
	cur = pd_cursor_at(&bytes, 0);
	if (!(feature == FEATURE_BUILD_ID ? take_build_ids : take_event_names)(header, &cur))
		return pd_no_memory();
	return cur.why ? pd_perf_damage(source->path, part.offset, too_short) : NULL;
}

static struct pd_error *read_file_header(struct pd_perf_header *header,
					 const struct pd_perf_source *source)
{
	PD_SCOPED(part) start = { .size = FILE_HEADER_BYTES };
	PD_TRY(require(source, &start));
	const struct pd_section fields = section_of(header, &start);
	struct pd_cursor cur = pd_cursor_at(&fields, PIPE_HEADER_BYTES);
	const uint64_t entry_size = pd_cursor_u64(&cur);
	PD_SCOPED(part) attrs = part_at(&cur);
	const struct part data = part_at(&cur);
	part_at(&cur); /* event types, long unused */
	const uint64_t bits = pd_cursor_u64(&cur);
	PD_TRY(read_attrs(header, source, &attrs, entry_size));
	if (data.offset < FILE_HEADER_BYTES || data.offset > INT64_MAX || data.size > INT64_MAX / 2)
		return pd_perf_damage(source->path, PIPE_HEADER_BYTES + 8 + SECTION_BYTES,
				      "the data has an impossible place");
	header->is_folder = bits >> FEATURE_DIR_FORMAT & 1;
	header->is_unfinished = !data.size;
	header->data_start = data.offset;
	if (header->is_unfinished)
		return NULL;
	header->data_end = data.offset + data.size;
	PD_TRY(read_feature(header, source, bits, FEATURE_BUILD_ID));
	return read_feature(header, source, bits, FEATURE_EVENT_DESC);
}

struct pd_error *pd_perf_header_read(struct pd_perf_header *header, struct pd_perf_source *source)
{
	if (!pd_is_perf_data(source->head))
		return pd_perf_damage(source->path, 0, "it does not start as perf.data does");
	if (source->head.size < PIPE_HEADER_BYTES)
		return pd_perf_damage(source->path, source->head.size,
				      "the file ends within its header");
	header->big_endian = source->head.data[0] == '2';
	header->data_start = pd_load_u64(source->head.data + 8, header->big_endian);
	header->data_end = UINT64_MAX;
	/* A pipe's header has only the magic number and its own size. */
	if (header->data_start == PIPE_HEADER_BYTES)
		return NULL;
	if (header->data_start < FILE_HEADER_BYTES || header->data_start > UINT16_MAX)
		return pd_perf_damage(source->path, 8, "the header has an impossible size");
	if (!source->size)
		PD_TRY(pd_perf_source_spool(source));
	return read_file_header(header, source);
}
