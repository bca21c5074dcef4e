/* The layouts are those of <linux/perf_event.h>, as perf's evsel__parse_sample reads them. */
#include "pgo/perf/perf_records.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

/* Newer than some systems' <linux/perf_event.h>, or perf's own. */
#define FORMAT_LOST (1u << 4)
#define MISC_MMAP_BUILD_ID (1u << 14)
#define MISC_FORK_EXEC (1u << 13)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define NOT_TAKEN_BIT 33

#define WORD sizeof(uint64_t)
#define BRANCH_BYTES (3 * WORD)

static const char too_short[] = "a record is shorter than its contents";

/* The bytes that `fields`, of one word each, take in a record that has the fields `present`. */
PD_INLINE size_t size_of(uint64_t present, uint64_t fields)
{
	size_t size = 0;
	for (present &= fields; present; present &= present - 1)
		size += WORD;
	return size;
}

/*
 * A record has under 64 KiB, so a larger count fails the cursor, and the product cannot overflow.
 */
PD_INLINE struct pd_bytes take_array(struct pd_cursor *cur, uint64_t count, size_t item_size)
{
	return pd_cursor_bytes(cur, count > UINT16_MAX ? UINT64_MAX : count * item_size, too_short);
}

/*
 * The event that a sample belongs to, or NULL if its ID is unknown. perf makes sure that the ID is
 * at the same position in the samples of all events.
 */
static const struct pd_perf_attr *attr_of_sample(const struct pd_perf_header *header,
						 const struct pd_section *body)
{
	const uint64_t type = header->attrs.items[0].sample_type;
	if (header->attrs.count == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return header->attrs.items;
	struct pd_cursor cur = pd_cursor_at(
		body, type & PERF_SAMPLE_IDENTIFIER
			      ? 0
			      : size_of(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						      PERF_SAMPLE_ADDR));
	const uint64_t id = pd_cursor_u64(&cur);
	const uint32_t number = id ? pd_u64map_get(&header->attr_by_id, id) : 0;
	return number == PD_NONE ? NULL : &header->attrs.items[number];
}

/* Reads the fields of fixed size, which must all be there, and returns the sample's address. */
static uint64_t read_head(const uint8_t *data, bool big_endian, struct pd_perf_sample *sample)
{
	const struct pd_perf_attr *attr = sample->attr;
	const uint64_t type = attr->sample_type;
	if (type & PERF_SAMPLE_TID) {
		const uint64_t both = pd_load_u64(data + attr->head.pid_and_thread, big_endian);
		sample->raw.pid = (uint32_t)(big_endian ? both >> 32 : both);
		sample->thread = (uint32_t)(big_endian ? both : both >> 32);
	}
	if (type & PERF_SAMPLE_TIME)
		sample->raw.time = pd_load_u64(data + attr->head.time, big_endian);
	sample->raw.period = attr->period;
	if (type & PERF_SAMPLE_PERIOD) {
		const uint64_t period = pd_load_u64(data + attr->head.period, big_endian);
		sample->raw.period = PD_MAX(period, 1);
	}
	return type & PERF_SAMPLE_IP ? pd_load_u64(data + attr->head.ip, big_endian) : 0;
}

static void take_counts(struct pd_cursor *cur, uint64_t format, struct pd_perf_sample *sample)
{
	const uint64_t count = format & PERF_FORMAT_GROUP ? pd_cursor_u64(cur) : 1;
	take_array(
		cur, 1,
		size_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	sample->member_size = WORD + size_of(format, PERF_FORMAT_ID | FORMAT_LOST);
	const struct pd_bytes members = take_array(cur, count, sample->member_size);
	if (count > 1 && (format & PERF_FORMAT_ID))
		sample->members = members;
}

static uint16_t mode_of(const struct pd_perf_record *record)
{
	return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

/*
 * Appends a call chain to `frames`, without the markers that say where the kernel's and the user's
 * frames start. A chain that the kernel deferred ends in a marker and the cookie.
 */
PD_INLINE void add_frames(struct pd_bytes chain, bool big_endian, uint64_t *frames,
			  struct pd_perf_sample *sample)
{
	size_t count = sample->raw.frame_count;
	for (size_t at = 0; at < chain.size && count < PD_MAX_SAMPLE_FRAMES; at += WORD) {
		const uint64_t word = pd_load_u64(chain.data + at, big_endian);
		if (word < (uint64_t)PERF_CONTEXT_MAX) {
			frames[count++] = word;
		} else if (pd_unlikely(word == CONTEXT_USER_DEFERRED)) {
			if (at + WORD < chain.size)
				sample->cookie = pd_load_u64(chain.data + at + WORD, big_endian);
			break;
		}
	}
	sample->raw.frame_count = count;
}

/* With --user-callchains, the chain of a sample in the kernel has only the user's frames. */
static bool lacks_kernel_frames(const struct pd_perf_record *record, struct pd_bytes chain,
				bool big_endian)
{
	const uint64_t first = chain.size ? pd_load_u64(chain.data, big_endian) : 0;
	return mode_of(record) == PERF_RECORD_MISC_KERNEL &&
	       (first == (uint64_t)PERF_CONTEXT_USER || first == CONTEXT_USER_DEFERRED);
}

static size_t take_branches(struct pd_cursor *cur, const struct pd_perf_attr *attr,
			    struct pd_raw_branch *branches)
{
	const bool big_endian = cur->section->big_endian;
	const uint64_t listed = pd_cursor_u64(cur);
	if (attr->has_branch_index)
		pd_cursor_u64(cur);
	const struct pd_bytes entries = take_array(cur, listed, BRANCH_BYTES);
	const uint64_t not_taken = (uint64_t)1 << (big_endian ? 63 - NOT_TAKEN_BIT : NOT_TAKEN_BIT);
	size_t count = 0;
	for (size_t at = 0; at < entries.size && count < PD_MAX_SAMPLE_BRANCHES;
	     at += BRANCH_BYTES) {
		const uint8_t *entry = entries.data + at;
		branches[count] = (struct pd_raw_branch){ pd_load_u64(entry, big_endian),
							  pd_load_u64(entry + WORD, big_endian) };
		count += !(pd_load_u64(entry + 2 * WORD, big_endian) & not_taken);
	}
	return count;
}

/*
 * With --call-graph=lbr, the branches are the calls that have not returned. Their sizes are unknown
 * here, so an address inside each call stands for its return address.
 */
static void make_stack_of_branches(struct pd_perf_scratch *scratch, struct pd_raw_sample *sample)
{
	sample->frame_count = 1;
	for (size_t i = 0; i < sample->branch_count; i++)
		scratch->frames[sample->frame_count++] = scratch->branches[i].from + 1;
	sample->has_stack = true;
}

static bool is_of_guest(const struct pd_perf_record *record)
{
	return mode_of(record) == PERF_RECORD_MISC_GUEST_KERNEL ||
	       mode_of(record) == PERF_RECORD_MISC_GUEST_USER;
}

/* Makes the sample's address its first frame, and keeps the branches only if they are all there. */
static void settle_lists(const struct pd_perf_attr *attr, uint64_t ip,
			 struct pd_perf_scratch *scratch, struct pd_raw_sample *sample)
{
	sample->has_stack = sample->frame_count;
	sample->frame_count += !sample->has_stack;
	/*
	 * The chain of a precise sample may start a few instructions after its address. That is
	 * where the branch records end too, so with those the chain is kept as it is.
	 */
	const bool has_branches = attr->branches == PD_BRANCHES_ALL && sample->branch_count;
	if (!sample->has_stack || (ip && !has_branches))
		scratch->frames[0] = ip;
	if (attr->branches == PD_BRANCHES_STACK)
		make_stack_of_branches(scratch, sample);
	if (!has_branches)
		sample->branch_count = 0;
}

struct pd_error *pd_decode_sample(const struct pd_perf_header *header, const char *path,
				  const struct pd_perf_record *record, uint64_t order,
				  struct pd_bytes deferred, struct pd_perf_scratch *scratch,
				  struct pd_perf_sample *ret)
{
	if (!header->attrs.count)
		return pd_perf_damage(path, record->offset, "a sample comes before any event");
	const struct pd_section body = pd_perf_section(record->body, header->big_endian);
	const struct pd_perf_attr *attr = ret->attr = attr_of_sample(header, &body);
	struct pd_raw_sample *raw = &ret->raw;
	*raw = (struct pd_raw_sample){ .pid = PD_NO_PID,
				       .frames = scratch->frames,
				       .branches = scratch->branches };
	ret->members.size = ret->cookie = ret->thread = 0;
	if (!attr)
		return NULL;
	const uint64_t type = attr->sample_type;
	if (body.size < attr->head.size)
		return pd_perf_damage(path, record->offset, too_short);
	const uint64_t ip = read_head(body.data, header->big_endian, ret);
	if (!header->recording->has_clock)
		raw->time = order;
	struct pd_cursor cur = pd_cursor_at(&body, attr->head.size);
	if (type & PERF_SAMPLE_READ)
		take_counts(&cur, attr->read_format, ret);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		const struct pd_bytes chain = take_array(&cur, pd_cursor_u64(&cur), WORD);
		if (lacks_kernel_frames(record, chain, header->big_endian))
			scratch->frames[raw->frame_count++] = ip;
		add_frames(chain, header->big_endian, scratch->frames, ret);
		if (deferred.size)
			add_frames(deferred, header->big_endian, scratch->frames, ret);
	}
	if (type & PERF_SAMPLE_RAW)
		take_array(&cur, pd_cursor_u32(&cur), 1);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		raw->branch_count = take_branches(&cur, attr, scratch->branches);
	if (cur.why)
		return pd_perf_damage(path, record->offset, too_short);

	raw->repeat = 1;
	raw->event = attr->event;
	raw->is_precise = record->misc & PERF_RECORD_MISC_EXACT_IP;
	settle_lists(attr, ip, scratch, raw);
	header->recording->has_filtered_branches |= attr->branches == PD_BRANCHES_FILTERED;
	/* A virtual machine's addresses mean nothing among the host's mappings. */
	if (is_of_guest(record))
		raw->frame_count = raw->branch_count = raw->has_stack = 0;
	return NULL;
}

struct pd_error *pd_decode_deferred(const struct pd_perf_header *header, const char *path,
				    const struct pd_perf_record *record, uint64_t *cookie,
				    struct pd_bytes *frames)
{
	const struct pd_section body = pd_perf_section(record->body, header->big_endian);
	struct pd_cursor cur = pd_cursor_at(&body, 0);
	*cookie = pd_cursor_u64(&cur);
	*frames = take_array(&cur, pd_cursor_u64(&cur), WORD);
	return cur.why ? pd_perf_damage(path, record->offset, too_short) : NULL;
}

/*
 * The time of a record that is no sample, from the sample ID fields at its end. It is 0 in the
 * records that perf writes itself, for what existed before the recording began.
 */
static uint64_t time_of(const struct pd_perf_header *header, struct pd_bytes body)
{
	uint64_t type = header->attrs.items[0].sample_type;
	if ((type & PERF_SAMPLE_IDENTIFIER) && body.size >= WORD) {
		const uint32_t number =
			pd_u64map_get(&header->attr_by_id, pd_load_u64(body.data + body.size - WORD,
								       header->big_endian));
		type = header->attrs.items[number == PD_NONE ? 0 : number].sample_type;
	}
	const size_t back =
		size_of(type, PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
				      PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
	const uint64_t time =
		body.size < back ? 0
				 : pd_load_u64(body.data + body.size - back, header->big_endian);
	return time == UINT64_MAX ? 0 : time;
}

static struct pd_inode take_inode(struct pd_cursor *cur)
{
	const uint32_t high = pd_cursor_u32(cur), low = pd_cursor_u32(cur);
	const uint64_t number = pd_cursor_u64(cur);
	return (struct pd_inode){ makedev(high, low), number, pd_cursor_u64(cur) };
}

static struct pd_error *decode_mapping(const struct pd_perf_header *header,
				       const struct pd_perf_record *record, struct pd_cursor *cur,
				       struct pd_mapping_change *ret, bool *is_change)
{
	pd_cursor_u32(cur);
	ret->start = pd_cursor_u64(cur);
	ret->end = ret->start;
	pd_saturating_add(&ret->end, pd_cursor_u64(cur));
	ret->offset = pd_cursor_u64(cur);
	struct pd_bytes id = { 0 };
	struct pd_inode inode = { 0 };
	uint32_t protection = 0;
	if (record->type == PERF_RECORD_MMAP2) {
		if (record->misc & MISC_MMAP_BUILD_ID) {
			/* The ID's size, three spare bytes, and the ID. */
			const struct pd_bytes field = take_array(cur, 3, WORD);
			id = pd_bytes_head(pd_bytes_skip(field, 4), field.size ? field.data[0] : 0);
		} else {
			inode = take_inode(cur);
		}
		protection = pd_cursor_u32(cur);
		pd_cursor_u32(cur);
	}
	const struct pd_bytes path = pd_cursor_string(cur);
	*is_change = !cur->why && ret->start < ret->end &&
		     !(record->misc & PERF_RECORD_MISC_MMAP_DATA) &&
		     (!protection || (protection & PROT_EXEC));
	if (*is_change)
		ret->file = pd_intern_file(&header->recording->files, path, id, inode);
	return ret->file == PD_NONE ? pd_no_memory() : NULL;
}

struct pd_error *pd_decode_change(const struct pd_perf_header *header, const char *path,
				  const struct pd_perf_record *record, uint64_t order,
				  struct pd_mapping_change *ret, bool *is_change)
{
	const bool is_mapping =
		record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
	*is_change =
		!is_of_guest(record) &&
		(is_mapping || record->type == PERF_RECORD_FORK ||
		 (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC)));
	if (!*is_change)
		return NULL;
	const struct pd_section body = pd_perf_section(record->body, header->big_endian);
	struct pd_cursor cur = pd_cursor_at(&body, 0);
	*ret = (struct pd_mapping_change){
		.time = header->recording->has_clock ? time_of(header, record->body)
			: header->attrs.count	     ? order
						     : 0,
		.pid = pd_cursor_u32(&cur),
		.kind = is_mapping ? PD_MAPPING_MMAP : PD_MAPPING_EXEC,
	};
	if (is_mapping)
		PD_TRY(decode_mapping(header, record, &cur, ret, is_change));
	if (record->type == PERF_RECORD_FORK) {
		ret->parent = pd_cursor_u32(&cur);
		/*
		 * A new thread shares its process's mappings. A process that ran before perf
		 * started has a made-up fork event, but its mappings are all listed.
		 */
		*is_change = ret->parent != ret->pid && !(record->misc & MISC_FORK_EXEC);
		ret->kind = PD_MAPPING_FORK;
	}
	return cur.why ? pd_perf_damage(path, record->offset, too_short) : NULL;
}
