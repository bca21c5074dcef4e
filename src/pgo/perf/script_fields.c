/*
 * perf script prints whichever fields -F chose, and does not say which those are. A word that ends
 * in a colon is a time or an event. Bare numbers are told apart by the widths that perf's
 * builtin-script.c pads them to: 16 columns for an address, 10 for a period, and fewer for a pid.
 *
 *    app  4711  12.5:     250000 cpu-clock:u:            401a2c work+0xc (/bin/app)
 *         pid   time      period event                   address          file
 *
 * Other tools write such text without the padding. There the address is the number after the event,
 * or else the last of the first row of numbers.
 */
#include "pgo/perf/script_fields.h"

#include <sys/sysmacros.h>

#define ADDRESS_COLUMNS 16
#define PERIOD_COLUMNS 10
#define NANOSECOND_DIGITS 9

struct word {
	struct pd_bytes text;
	size_t columns; /* with the spaces before it */
};

static bool next_word(struct pd_bytes *line, struct word *ret)
{
	const size_t before = line->size;
	ret->text = pd_bytes_word(line);
	ret->columns = before - line->size;
	return ret->text.size;
}

static bool ends_in(struct pd_bytes text, char last)
{
	return text.size && text.data[text.size - 1] == (uint8_t)last;
}

/* "PID" or "PID/TID" */
static bool parse_pid(struct pd_bytes text, uint32_t *ret)
{
	struct pd_bytes thread;
	uint64_t pid = PD_NO_PID;
	pd_bytes_cut(text, "/", &text, &thread);
	if (!pd_bytes_is(text, "-1") && (!pd_parse_decimal(text, &pid) || pid > UINT32_MAX))
		return false;
	*ret = (uint32_t)pid;
	return true;
}

static bool parse_time(struct pd_bytes text, uint64_t *ret)
{
	struct pd_bytes fraction;
	uint64_t seconds, nanoseconds;
	if (!pd_bytes_cut(text, ".", &text, &fraction) || fraction.size > NANOSECOND_DIGITS ||
	    !pd_parse_decimal(text, &seconds) || !pd_parse_decimal(fraction, &nanoseconds))
		return false;
	for (size_t digits = fraction.size; digits < NANOSECOND_DIGITS; digits++)
		nanoseconds *= 10;
	*ret = seconds * 1000000000 + nanoseconds;
	return true;
}

/*
 * Finds "(FILE)" at the end. It starts with / or [, unlike the brackets of a symbol or "(deleted)".
 */
static void take_file(struct pd_bytes rest, struct pd_script_fields *fields)
{
	rest = pd_bytes_trim(rest);
	if (!ends_in(rest, ')'))
		return;
	fields->is_inlined =
		pd_bytes_is(pd_bytes_skip(rest, rest.size - PD_MIN(rest.size, 9)), "(inlined)");
	for (size_t at = rest.size - 1; at--;) {
		if (rest.data[at] == '(' &&
		    (rest.data[at + 1] == '/' || rest.data[at + 1] == '[') &&
		    (!at || rest.data[at - 1] == ' ')) {
			fields->file = (struct pd_bytes){ rest.data + at + 1, rest.size - at - 2 };
			return;
		}
	}
}

bool pd_parse_script_frame(struct pd_bytes line, struct pd_script_fields *ret)
{
	*ret = (struct pd_script_fields){ .pid = PD_NO_PID, .has_ip = true };
	if (!pd_parse_hex(pd_bytes_word(&line), &ret->ip))
		return false;
	take_file(line, ret);
	return true;
}

/*
 * A command whose name is hexadecimal, such as "dd" or "cc1", is padded like an address. What gives
 * it away is that a pid or a time follows.
 */
static bool is_command(struct word word, struct pd_bytes rest)
{
	uint32_t pid;
	struct word next;
	return word.columns == ADDRESS_COLUMNS && word.text.size < ADDRESS_COLUMNS &&
	       next_word(&rest, &next) && (parse_pid(next.text, &pid) || ends_in(next.text, ':'));
}

/* With -F addr, the address of a memory access comes first. The instruction's is the last. */
static void take_ip(struct pd_bytes rest, struct pd_script_fields *fields)
{
	struct word word;
	uint64_t address;
	for (struct pd_bytes ahead = rest;
	     next_word(&ahead, &word) && word.columns > ADDRESS_COLUMNS &&
	     pd_parse_hex(word.text, &address);
	     rest = ahead)
		fields->ip = address;
	take_file(rest, fields);
}

/* For the word before the event or the address. A pid is narrower, and comes before the time. */
static void take_period(struct word word, struct pd_script_fields *fields)
{
	uint64_t period;
	if ((word.columns >= PERIOD_COLUMNS || fields->has_time) && !fields->event.size &&
	    pd_parse_decimal(word.text, &period))
		fields->period = period;
}

struct pd_script_fields pd_parse_script_fields(struct pd_bytes line)
{
	struct pd_script_fields fields = { .pid = PD_NO_PID, .heading_pid = PD_NO_PID };
	struct pd_bytes after_ip = { 0 };
	bool is_past_pid = false, is_past_ip = false;
	struct word word, previous = { 0 };
	for (size_t number = 0; next_word(&line, &word); number++, previous = word) {
		uint64_t address;
		const bool is_hex = pd_parse_hex(word.text, &address);
		if (is_hex && word.columns >= ADDRESS_COLUMNS &&
		    (number || !is_command(word, line))) {
			take_period(previous, &fields);
			fields.ip = address;
			fields.pid = fields.heading_pid;
			fields.has_ip = fields.is_ip_certain = true;
			fields.starts_with_ip = !number;
			take_ip(line, &fields);
			return fields;
		}
		/* A time or an event comes before the address, so no earlier number was one. */
		if (ends_in(word.text, ':')) {
			const struct pd_bytes label = pd_bytes_head(word.text, word.text.size - 1);
			const bool is_time = parse_time(label, &fields.time);
			if (!is_time)
				take_period(previous, &fields);
			fields.has_time |= is_time;
			fields.event = is_time ? (struct pd_bytes){ 0 } : label;
			fields.has_ip = fields.starts_with_ip = is_past_ip = false;
			is_past_pid |= is_time || fields.heading_pid != PD_NO_PID;
			continue;
		}
		/* An unpadded number is the address, unless a later word proves otherwise. */
		if (is_hex && !is_past_ip) {
			fields.ip = address;
			fields.pid = fields.heading_pid;
			fields.has_ip = true;
			fields.starts_with_ip = !number;
			after_ip = line;
		}
		is_past_ip |= fields.has_ip && (!is_hex || fields.event.size);
		/* The pid is the last narrow number before "[CPU]", the time or the event. */
		is_past_pid |= word.text.data[0] == '[' && fields.heading_pid != PD_NO_PID;
		if (!is_past_pid && (word.columns < PERIOD_COLUMNS || !is_hex))
			parse_pid(word.text, &fields.heading_pid);
	}
	if (fields.has_ip)
		take_file(after_ip, &fields);
	else
		fields.pid = fields.heading_pid;
	return fields;
}

bool pd_is_script_comment(struct pd_bytes text)
{
	if (!text.size || text.data[0] != '#')
		return pd_bytes_starts(text, "//");
	const struct pd_script_fields fields = pd_parse_script_fields(text);
	if (fields.heading_pid != PD_NO_PID && fields.has_time)
		return false;
	/* perf's header has a space after each "#", and numbers that are padded like addresses. */
	return pd_bytes_starts(text, "# ") || !fields.is_ip_certain;
}

static struct pd_bytes parse_build_id(struct pd_bytes digits, uint8_t id[PD_BUILD_ID_BYTES])
{
	size_t size = 0;
	for (uint64_t byte; size < PD_BUILD_ID_BYTES && 2 * size + 2 <= digits.size &&
			    pd_parse_hex((struct pd_bytes){ digits.data + 2 * size, 2 }, &byte);)
		id[size++] = (uint8_t)byte;
	return (struct pd_bytes){ id, size };
}

/* "MAJOR:MINOR INODE GENERATION", of which the first two are hexadecimal. */
static struct pd_inode parse_inode(struct pd_bytes text)
{
	struct pd_bytes high_digits, low_digits;
	uint64_t high, low;
	struct pd_inode inode = { 0 };
	if (!pd_bytes_cut(pd_bytes_word(&text), ":", &high_digits, &low_digits) ||
	    !pd_parse_hex(high_digits, &high) || !pd_parse_hex(low_digits, &low) ||
	    !pd_parse_decimal(pd_bytes_word(&text), &inode.number) ||
	    !pd_parse_decimal(pd_bytes_word(&text), &inode.generation))
		return (struct pd_inode){ 0 };
	inode.device = makedev((uint32_t)high, (uint32_t)low);
	return inode;
}

/* "PID/TID: [START(LENGTH) @ OFFSET DEVICE-AND-INODE or <BUILD-ID>]: PERMISSIONS PATH" */
static struct pd_error *parse_mapping(struct pd_recording *recording, struct pd_bytes text,
				      struct pd_mapping_change *ret, enum pd_script_record *kind)
{
	struct pd_bytes start, length, detail, unused;
	uint64_t size;
	if (!parse_pid(pd_bytes_word(&text), &ret->pid) ||
	    !pd_bytes_cut(text, "[", &unused, &text) || !pd_bytes_cut(text, "(", &start, &text) ||
	    !pd_bytes_cut(text, ") @", &length, &text) ||
	    !pd_bytes_cut(text, "]:", &detail, &text) || !pd_parse_hex(start, &ret->start) ||
	    !pd_parse_hex(length, &size) || !pd_parse_hex(pd_bytes_word(&detail), &ret->offset))
		return NULL;
	ret->end = ret->start;
	pd_saturating_add(&ret->end, size);
	/* With --buildid-mmap, perf gives the kernel and its modules no permissions at all. */
	const struct pd_bytes permissions = pd_bytes_word(&text);
	const bool is_code = pd_bytes_contains(permissions, "x") ||
			     (ret->pid == PD_NO_PID && pd_bytes_starts(permissions, "---"));
	const struct pd_bytes path = pd_bytes_trim(text);
	if (path.size)
		*kind = is_code && ret->start < ret->end ? PD_SCRIPT_CHANGE : PD_SCRIPT_OTHER;
	if (*kind != PD_SCRIPT_CHANGE)
		return NULL;
	uint8_t bytes[PD_BUILD_ID_BYTES];
	const struct pd_inode inode = parse_inode(detail);
	pd_bytes_cut(detail, "<", &unused, &detail);
	ret->file = pd_intern_file(&recording->files, path, parse_build_id(detail, bytes), inode);
	return ret->file == PD_NONE ? pd_no_memory() : NULL;
}

/*
 * "PID:TID):(PARENT:PARENT-TID)". A new thread is treated as a new process, because the number that
 * perf script prints for a sample by default is the thread's.
 */
static bool parse_fork(struct pd_bytes text, struct pd_mapping_change *ret)
{
	struct pd_bytes unused, thread, parent;
	return pd_bytes_cut(text, ":", &unused, &text) &&
	       pd_bytes_cut(text, "):(", &thread, &text) &&
	       pd_bytes_cut(text, ":", &parent, &text) && parse_pid(thread, &ret->pid) &&
	       parse_pid(parent, &ret->parent);
}

struct pd_error *pd_parse_script_record(struct pd_recording *recording, struct pd_bytes line,
					struct pd_mapping_change *ret, enum pd_script_record *kind)
{
	struct pd_bytes unused, process;
	pd_bytes_cut(line, "PERF_RECORD_", &unused, &line);
	*ret = (struct pd_mapping_change){ .kind = PD_MAPPING_MMAP };
	*kind = PD_SCRIPT_MALFORMED;
	if (pd_bytes_starts(line, "MMAP")) {
		pd_bytes_word(&line);
		return parse_mapping(recording, line, ret, kind);
	}
	if (pd_bytes_starts(line, "FORK(")) {
		ret->kind = PD_MAPPING_FORK;
		if (parse_fork(line, ret))
			*kind = PD_SCRIPT_CHANGE;
	} else if (pd_bytes_starts(line, "COMM exec:")) {
		ret->kind = PD_MAPPING_EXEC;
		pd_bytes_cut_last(line, ':', &unused, &process);
		if (parse_pid(process, &ret->pid))
			*kind = PD_SCRIPT_CHANGE;
	} else {
		*kind = PD_SCRIPT_OTHER;
	}
	return NULL;
}
