/* Reads MemProf's YAML, with a function for each kind of mapping in it. */
#include "base/bounds.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"
#include "pgo/memprof/memprof.h"
#include "pgo/profdata/kind.h"

#define TO_YAML "`llvm-profdata show --memory PROFILE.memprofdata > PROFILE.yaml`"
#define FROM_RAW \
	"`llvm-profdata merge RAW --profiled-binary=BINARY --memprof-version=4 -o PROFILE.memprofdata`, then " TO_YAML

static void need_memory(struct pd_yaml *yaml, bool succeeded)
{
	if (!succeeded)
		pd_yaml_fail_memory(yaml);
}

/** The GUID that the next value gives, without moving on. `name` is empty if it is a number. */
static uint64_t peek_guid(struct pd_yaml *yaml, struct pd_bytes *name)
{
	const struct pd_bytes text = pd_yaml_text(yaml);
	uint64_t guid = 0;
	*name = (struct pd_bytes){ 0 };
	if (text.size && (text.data[0] < '0' || text.data[0] > '9')) {
		*name = pd_unpromoted_name(text);
		return pd_guid(*name);
	}
	if (!(pd_bytes_starts(text, "0x") || pd_bytes_starts(text, "0X")) ||
	    !pd_parse_hex(text, &guid))
		pd_yaml_fail(
			yaml, yaml->event.start_mark,
			"\"%.*s\" is not a GUID; write 0x and up to 16 hexadecimal digits, or a linkage name",
			PD_BYTES_ARG(text));
	return guid;
}

static uint32_t read_function(struct pd_yaml *yaml, struct pd_memprof *memprof)
{
	struct pd_bytes name;
	const uint64_t guid = peek_guid(yaml, &name);
	const uint32_t function = pd_memprof_function(memprof, guid, name);
	need_memory(yaml, function != PD_NONE);
	pd_yaml_advance(yaml);
	return function;
}

static void read_frame(struct pd_yaml *yaml, struct pd_memprof *memprof)
{
	enum {
		FUNCTION,
		LINE_OFFSET,
		COLUMN
	};
	static const char *const keys[] = { "Function", "LineOffset", "Column", "IsInlineFrame",
					    NULL };
	struct pd_yaml_mapping mapping = { .what = "a frame", .keys = keys, .required = 4 };
	struct pd_memprof_place place = { 0 };
	struct pd_memprof_frame frame = { 0 };
	for (int key; (key = pd_yaml_next_key(yaml, &mapping)) >= 0;) {
		if (key == FUNCTION)
			place.function = read_function(yaml, memprof);
		else if (key == LINE_OFFSET)
			place.line_offset = (uint32_t)pd_yaml_number(yaml, UINT32_MAX);
		else if (key == COLUMN)
			place.column = (uint32_t)pd_yaml_number(yaml, UINT32_MAX);
		else
			frame.is_inline = pd_yaml_boolean(yaml);
	}
	frame.place = pd_memprof_place(memprof, place);
	need_memory(yaml, frame.place != PD_NONE && memprof->frames.count < PD_EMPTY_CHAIN &&
				  pd_vec_push(&memprof->frames, frame));
}

static struct pd_memprof_stack read_stack(struct pd_yaml *yaml, struct pd_memprof *memprof,
					  const char *what)
{
	const yaml_mark_t start = yaml->event.start_mark;
	const size_t first = memprof->frames.count;
	pd_yaml_each_item(yaml, what)
		read_frame(yaml, memprof);
	if (memprof->frames.count == first)
		pd_yaml_fail(yaml, start, "%s is empty; give it a frame, or remove the site", what);
	return (struct pd_memprof_stack){ (uint32_t)first,
					  (uint32_t)(memprof->frames.count - first) };
}

static void read_counters(struct pd_yaml *yaml, struct pd_memprof_allocation *allocation)
{
	static const char *const keys[] = { "AllocCount", "TotalSize", "TotalLifetime", NULL };
	uint64_t *const counters[] = { &allocation->count, &allocation->total_size,
				       &allocation->total_lifetime };
	struct pd_yaml_mapping mapping = { .what = "MemInfoBlock", .keys = keys };
	for (int key; (key = pd_yaml_next_key(yaml, &mapping)) >= 0;)
		*counters[key] = pd_yaml_number(yaml, UINT64_MAX);
}

static void read_allocation(struct pd_yaml *yaml, struct pd_memprof *memprof)
{
	static const char *const keys[] = { "Callstack", "MemInfoBlock", NULL };
	struct pd_yaml_mapping mapping = { .what = "an allocation site",
					   .keys = keys,
					   .required = 2 };
	struct pd_memprof_allocation allocation = { 0 };
	for (int key; (key = pd_yaml_next_key(yaml, &mapping)) >= 0;) {
		if (key == 0)
			allocation.stack = read_stack(yaml, memprof, keys[key]);
		else
			read_counters(yaml, &allocation);
	}
	if (!yaml->error)
		need_memory(yaml, pd_memprof_add_allocation(memprof, allocation));
}

static void read_callees(struct pd_yaml *yaml, struct pd_memprof *memprof,
			 struct pd_memprof_entry *entry)
{
	entry->callee_list = pd_yaml_collection_at(yaml);
	entry->first_callee = (uint32_t)memprof->callees.count;
	pd_yaml_each_item(yaml, "CalleeGuids") {
		const uint32_t function = read_function(yaml, memprof);
		if (!yaml->error)
			pd_yaml_push(yaml, &memprof->callees,
				     memprof->functions.items[function].guid);
		entry->callee_list.end = yaml->end;
		entry->callee_count++;
	}
}

static enum pd_memprof_shape shape_of_site(const struct pd_yaml *yaml)
{
	const bool is_flow = pd_yaml_collection_at(yaml).is_flow;
	if (!pd_yaml_at(yaml, YAML_MAPPING_START_EVENT))
		return is_flow ? PD_SHAPE_OLD_FLOW : PD_SHAPE_OLD_BLOCK;
	/* The event that opens a mapping covers its brace, if it has one. */
	const bool has_brace = yaml->event.start_mark.index != yaml->event.end_mark.index;
	return !is_flow ? PD_SHAPE_BLOCK : has_brace ? PD_SHAPE_FLOW : PD_SHAPE_FLOW_PAIR;
}

static void read_call_site(struct pd_yaml *yaml, struct pd_memprof *memprof)
{
	static const char *const keys[] = { "Frames", "CalleeGuids", NULL };
	struct pd_yaml_mapping mapping = { .what = "a call site", .keys = keys, .required = 1 };
	const yaml_mark_t start = yaml->event.start_mark;
	struct pd_memprof_entry entry = {
		.start = start.index,
		.extent = pd_yaml_collection_at(yaml),
		.shape = shape_of_site(yaml),
	};
	struct pd_memprof_stack frames = { 0 };
	if (pd_yaml_at(yaml, YAML_SEQUENCE_START_EVENT)) {
		frames = read_stack(yaml, memprof, mapping.what);
		entry.extent.end = yaml->end;
	} else {
		for (int key; (key = pd_yaml_next_key(yaml, &mapping)) >= 0;) {
			if (key == 0) {
				frames = read_stack(yaml, memprof, keys[key]);
			} else {
				read_callees(yaml, memprof, &entry);
				entry.callees_key = pd_yaml_last_pair(yaml, &mapping);
			}
			entry.extent.end = yaml->end;
		}
		if (entry.shape == PD_SHAPE_BLOCK)
			entry.extent.end = yaml->end;
	}
	if (frames.count > PD_MAX_INLINE_DEPTH)
		pd_yaml_fail(yaml, start, "a call site has more frames than the limit of %u",
			     PD_MAX_INLINE_DEPTH);
	if (yaml->error)
		return;
	entry.site = pd_memprof_site(memprof, frames);
	if (entry.site == PD_NONE || !pd_vec_push(&memprof->entries, entry))
		pd_yaml_fail_memory(yaml);
	else
		memprof->sites.items[entry.site].is_listed = true;
}

static void read_record(struct pd_yaml *yaml, struct pd_memprof *memprof)
{
	enum {
		GUID,
		ALLOC_SITES
	};
	static const char *const keys[] = { "GUID", "AllocSites", "CallSites", NULL };
	struct pd_yaml_mapping mapping = { .what = "a record", .keys = keys, .required = 1 };
	for (int key; (key = pd_yaml_next_key(yaml, &mapping)) >= 0;) {
		if (key == GUID) {
			read_function(yaml, memprof);
		} else {
			pd_yaml_each_item(yaml, keys[key])
				(key == ALLOC_SITES ? read_allocation : read_call_site)(yaml,
											memprof);
		}
	}
	memprof->records++;
}

/** Reads the records if the document has them, and says whether it has. */
static bool read_document(struct pd_yaml *yaml, struct pd_memprof *memprof, bool had_records)
{
	enum {
		RECORDS,
		RAW_DUMP
	};
	static const char *const keys[] = { "HeapProfileRecords", "MemprofProfile", NULL };
	struct pd_yaml_mapping mapping = { .what = "the profile", .keys = keys };
	if (!pd_yaml_at(yaml, YAML_MAPPING_START_EVENT)) {
		pd_yaml_skip(yaml);
		return false;
	}
	for (int key; (key = pd_yaml_next_key(yaml, &mapping)) >= 0;) {
		if (key == RAW_DUMP)
			pd_yaml_fail(
				yaml, mapping.key_start,
				"this is the dump of a raw profile, which has another schema; run " FROM_RAW);
		else if (had_records)
			pd_yaml_fail(
				yaml, mapping.key_start,
				"a second document has HeapProfileRecords, and llvm-profdata would ignore it; join the two lists");
		pd_yaml_each_item(yaml, keys[RECORDS])
			read_record(yaml, memprof);
	}
	return mapping.seen;
}

static struct pd_error *refuse_other_kinds(const char *path, struct pd_bytes image)
{
	const enum pd_profile_kind kind = pd_profile_kind(image);
	if (kind == PD_KIND_UNKNOWN || kind == PD_KIND_YAML)
		return NULL;
	return pd_error_create(PD_ERROR_REFUSED, "%s: is %s; %s", path, pd_profile_kind_name(kind),
			       kind == PD_KIND_MEMPROF_RAW  ? "turn it into YAML with " FROM_RAW
			       : kind == PD_KIND_COMPRESSED ? "decompress it first"
			       : kind == PD_KIND_UTF16	    ? "save it as UTF-8"
							    : "give MemProf's YAML, from " TO_YAML);
}

static int largest_first(const void *left, const void *right)
{
	const struct pd_memprof_allocation *a = left, *b = right;
	return a->total_size != b->total_size ? PD_COMPARE(b->total_size, a->total_size)
					      : PD_COMPARE(a->stack.first, b->stack.first);
}

struct pd_error *pd_memprof_read(const char *path, struct pd_bytes image, struct pd_memprof *ret)
{
	*ret = (struct pd_memprof){
		.path = path,
		.text = pd_yaml_without_mark(image),
	};
	PD_TRY(refuse_other_kinds(path, image));
	PD_SCOPED(pd_yaml) yaml;
	pd_yaml_init(&yaml, path, ret->text);
	bool has_records = false;
	while (pd_yaml_at(&yaml, YAML_DOCUMENT_START_EVENT)) {
		const bool is_marked = pd_yaml_enter_document(&yaml);
		has_records |= read_document(&yaml, ret, has_records);
		/* These are also written by hand, without the closing mark, but in whole lines. */
		pd_yaml_leave_document(&yaml, is_marked && image.data[image.size - 1] != '\n');
	}
	if (!has_records)
		pd_yaml_fail(&yaml, (yaml_mark_t){ 0 },
			     "there is no HeapProfileRecords; give MemProf's YAML, from " TO_YAML);
	PD_TRY(PD_TAKE(yaml.error));
	if (!ret->records)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: the profile has no records; merging an indexed profile again empties it, so merge from the raw files",
			path);
	pd_vec_sort(&ret->allocations, largest_first);
	return NULL;
}
