/*
 * The text of perf script, and of the tools that imitate it. A sample has one of these shapes, and
 * a line with a repeat count may come before any of them:
 *
 *    FIELDS ADDRESS           FIELDS ADDRESS BRANCHES          [FIELDS]      the heading
 *                                                                ADDRESS     a line per frame
 *                                                                ADDRESS
 *                                                              [BRANCHES]
 *
 * Mmap, fork and exec events are lines of their own between the samples. The text does not say
 * which shape or fields it has, and no line marks the end of a sample. So the reader collects a
 * draft, which the first line that cannot continue it sends to the consumer. Text that has two
 * readings, because lines were wrapped or lost their indentation, is refused.
 *
 * script_batch.c has already split the lines and converted the branches, on another thread.
 */
#include "pgo/perf/read.h"

#include <inttypes.h>

#include "base/bounds.h"
#include "base/parallel.h"
#include "pgo/perf/script_batch.h"
#include "pgo/perf/script_fields.h"
#include "pgo/perf/unsymbolized.h"

/* perf pads a pid to 5 columns, so a shorter one is indented and cannot pass for a repeat count. */
#define MIN_BARE_PID_DIGITS 5
/*
 * A line of decimal digits can be an address only if it has at least the first number of digits,
 * and a repeat count only if it has at most the second.
 */
#define MIN_ADDRESS_DIGITS 4
#define MAX_COUNT_DIGITS 11

#define AS_PRINTED "give perf.data, or the text as perf script printed it"

static const char wrapped[] =
	"this continues the line before, so long lines were wrapped; " AS_PRINTED;

/* The sample that is being read. */
struct draft {
	struct pd_raw_sample sample;
	bool has_count, has_heading;
	/* It is a line of fields whose address is uncertain. If frames follow, it was a heading. */
	bool is_one_line;
	uint32_t heading_pid; /* the pid in that case */
	bool has_tabs;	      /* its frames start with a tab, as in perf's call stacks */
	bool follows_blank;   /* a blank line came before its first frame */
	bool is_last_inlined, is_last_indented; /* of its latest frame */
};

/*
 * A line of nothing but decimal digits. It is a repeat count, a pid, an address, or the length of a
 * list in an unsymbolized profile; the next line decides.
 */
struct number {
	uint64_t decimal, hex, line;
	size_t digits; /* 0 if no number is pending */
};

/* Counts the lines that have one kind of fault, which is reported once, at the end. */
struct faulty_lines {
	uint64_t count, first;
};

struct reader {
	struct pd_recording *recording;
	struct pd_lines *lines;
	struct pd_brstack_reader brstack;
	struct pd_script_batch batches[2];
	size_t round;	 /* its lowest bit selects the batch that is being read */
	uint64_t line;	 /* the number of the current line */
	uint64_t blanks; /* the blank lines just before it */

	struct draft draft;
	uint64_t frames[PD_MAX_SAMPLE_FRAMES];
	uint32_t files[PD_MAX_SAMPLE_FRAMES];
	struct number number;

	/* What earlier lines have shown of the layout. */
	/* An event had a pid before it and nothing else, as with -F pid,ip. */
	bool prints_lone_pids;
	uint32_t last_pid; /* of the latest event */
	bool has_counts, has_bare_pids, has_untabbed_stacks;
	/* Groups of addresses that may or may not be call stacks. */
	uint64_t unclear_groups;

	/* The last line with branches, by which wrapped lines are recognised. */
	uint64_t branch_line; /* its number, or 0 */
	bool had_fields;      /* fields, a stack or a count came before its branches */
	bool was_indented;
	/* Lines of branches alone that came right after a line with more than branches. */
	uint64_t bare_lines;

	struct faulty_lines cut, unknown, bad_events;
	bool is_unsymbolized;
	struct pd_unsymbolized_reader unsymbolized;
};

static void reader_destroy(struct reader *reader)
{
	pd_script_batch_deinit(&reader->batches[0]);
	pd_script_batch_deinit(&reader->batches[1]);
	free(reader);
}
PD_DEFINE_AUTO(reader)

/* Counts the current line as faulty. It returns NULL, because the fault is reported at the end. */
static struct pd_error *note_fault(struct faulty_lines *lines, uint64_t line)
{
	if (!lines->count++)
		lines->first = line;
	return NULL;
}

static struct pd_error *refuse(const struct reader *reader, uint64_t line, const char *why)
{
	return pd_error_create(PD_ERROR_REFUSED, "%s:%" PRIu64 ": %s", reader->recording->path,
			       line, why);
}

static void start_sample(struct reader *reader)
{
	reader->draft = (struct draft){ .sample = { .repeat = 1,
						    .pid = PD_NO_PID,
						    .event = PD_NONE,
						    .frames = reader->frames,
						    .files = reader->files } };
}

/*
 * Whether the draft's addresses are one call stack, rather than a sample each. Without tabs, a
 * heading or a count, only the two blank lines that perf leaves between stacks can show that.
 */
static bool is_stack(struct reader *reader)
{
	const struct draft *draft = &reader->draft;
	if (draft->has_tabs || draft->has_heading)
		return true;
	if (draft->sample.frame_count > 1 && draft->follows_blank && reader->blanks) {
		reader->has_untabbed_stacks |= reader->blanks > 1;
		reader->unclear_groups += !reader->has_untabbed_stacks && !reader->branch_line;
	}
	return reader->has_untabbed_stacks || (draft->has_count && draft->sample.frame_count > 1);
}

/* Emits the draft, which has no branches. A repeat count alone is kept for what follows. */
static struct pd_error *end_sample(struct reader *reader)
{
	struct pd_raw_sample sample = reader->draft.sample;
	if (!sample.frame_count && !reader->draft.has_heading)
		return NULL;
	sample.has_stack = is_stack(reader);
	if (reader->unclear_groups > 1)
		return refuse(
			reader, reader->line,
			"groups of addresses may be samples, or call stacks that have lost their indentation; " AS_PRINTED);
	start_sample(reader);
	if (!sample.frame_count)
		pd_saturating_add(&reader->recording->malformed, sample.repeat);
	const size_t count = sample.has_stack ? PD_MIN(sample.frame_count, 1) : sample.frame_count;
	sample.frame_count = sample.has_stack ? sample.frame_count : 1;
	for (size_t i = 0; i < count; i++, sample.frames++, sample.files++)
		PD_TRY(reader->recording->consumer.sample(reader->recording->consumer.context,
							  &sample));
	return NULL;
}

/*
 * Appends an address to the draft. A stack keeps its innermost frames; a list of samples goes on.
 */
static struct pd_error *add_frame(struct reader *reader, const struct pd_script_fields *frame)
{
	struct draft *draft = &reader->draft;
	size_t *count = &draft->sample.frame_count;
	if (*count == PD_MAX_SAMPLE_FRAMES && !draft->has_tabs && !draft->has_heading)
		PD_TRY(end_sample(reader));
	if (!*count)
		draft->follows_blank = reader->blanks;
	/* The real frame replaces the inlined one that perf printed before it. */
	*count -= draft->is_last_inlined && reader->frames[*count - 1] == frame->ip;
	draft->is_last_inlined = frame->is_inlined;
	if (*count == PD_MAX_SAMPLE_FRAMES)
		return NULL;
	reader->files[*count] = PD_NONE;
	if (frame->file.size &&
	    (reader->files[*count] = pd_intern(&reader->recording->files, frame->file)) == PD_NONE)
		return pd_no_memory();
	reader->frames[(*count)++] = frame->ip;
	return NULL;
}

/* For a line that starts with an address: it continues the draft, or starts the next one. */
static struct pd_error *read_frame(struct reader *reader, const struct pd_script_fields *frame,
				   uint8_t first_byte)
{
	struct draft *draft = &reader->draft;
	const bool is_tabbed = first_byte == '\t';
	if (draft->is_one_line && !reader->blanks && (is_tabbed || frame->starts_with_ip)) {
		draft->sample.pid = draft->heading_pid;
		draft->sample.frame_count = 0;
		draft->has_heading = true;
		draft->is_one_line = draft->is_last_inlined = false;
	}
	/* Where samples have headings, a blank line among frames is only double spacing. */
	const bool has_ended =
		reader->blanks ? !(draft->has_heading && is_tabbed) : is_tabbed != draft->has_tabs;
	if (draft->sample.frame_count && (has_ended || draft->is_one_line))
		PD_TRY(end_sample(reader));
	draft->has_tabs |= is_tabbed;
	draft->is_last_indented = first_byte <= ' ';
	return add_frame(reader, frame);
}

/* Starts a new draft with a line of fields. Without an address, that line is a heading. */
static struct pd_error *take_fields(struct reader *reader, const struct pd_script_fields *fields)
{
	PD_TRY(end_sample(reader));
	struct pd_raw_sample *sample = &reader->draft.sample;
	sample->pid = fields->pid;
	sample->time = fields->time;
	sample->period = fields->period;
	reader->recording->has_clock |= fields->has_time;
	if (fields->event.size &&
	    (sample->event = pd_intern(&reader->recording->events, fields->event)) == PD_NONE)
		return pd_no_memory();
	reader->draft.has_heading = !fields->has_ip;
	return fields->has_ip ? add_frame(reader, fields) : NULL;
}

/* What the line after a pending number looks like. */
enum next_line {
	NEXT_OTHER,
	NEXT_TABBED,	 /* a frame of a call stack, as perf prints it */
	NEXT_UNINDENTED, /* an address or a branch in the first column */
};

/* Decides what the pending number is, if there is one, and adds it to the draft. */
static struct pd_error *settle_number(struct reader *reader, enum next_line next)
{
	const struct number number = reader->number;
	if (!number.digits)
		return NULL;
	reader->number.digits = 0;
	if (next == NEXT_UNINDENTED && number.digits > MAX_COUNT_DIGITS)
		return read_frame(reader, &(struct pd_script_fields){ .ip = number.hex }, '0');
	/* perf puts a space after a pid, but editors remove it. The events then show what it is. */
	const bool can_be_pid = number.digits >= MIN_BARE_PID_DIGITS && number.decimal < PD_NO_PID;
	reader->has_bare_pids |= can_be_pid && next != NEXT_OTHER &&
				 (reader->prints_lone_pids || number.decimal == reader->last_pid);
	const struct pd_script_fields heading = { .pid = (uint32_t)number.decimal };
	if (reader->has_bare_pids)
		return can_be_pid && !reader->has_counts
			       ? take_fields(reader, &heading)
			       : refuse(reader, number.line,
					"numbers alone on a line seem to be both pids and repeat counts; " AS_PRINTED);
	if (next == NEXT_UNINDENTED && number.digits >= MIN_ADDRESS_DIGITS)
		return refuse(
			reader, number.line,
			"the lines have lost their indentation, so this may be an address or a repeat count; " AS_PRINTED);
	reader->has_counts = reader->draft.has_count = true;
	reader->draft.sample.repeat = number.decimal;
	return NULL;
}

static bool follows_branches(const struct reader *reader)
{
	return reader->branch_line && reader->branch_line + 1 == reader->line;
}

static bool starts_within_branch(struct pd_bytes text)
{
	const struct pd_bytes first = pd_bytes_word(&text);
	return pd_bytes_contains(first, "/0x") || pd_bytes_contains(first, "/-") ||
	       pd_bytes_starts(first, "/");
}

/*
 * A wrapped list of branches would pass for several shorter samples, so it is refused. The
 * continuation starts in the middle of a branch, or lacks the indentation or the fields of the line
 * before it.
 */
static struct pd_error *check_wrapping(struct reader *reader, const struct pd_script_line *line,
				       struct pd_bytes fields)
{
	const bool is_bare = !pd_bytes_trim(fields).size && !reader->draft.sample.frame_count &&
			     !reader->draft.has_heading && !reader->draft.has_count;
	const bool follows = follows_branches(reader);
	/* One such line is allowed: it may be where two texts of different layouts were joined. */
	reader->bare_lines += follows && is_bare && reader->had_fields;
	const bool is_outdented =
		!line->is_indented && (reader->had_fields || reader->was_indented);
	if (follows &&
	    (starts_within_branch(fields) || reader->bare_lines > 1 || (is_bare && is_outdented)))
		return refuse(reader, reader->line, wrapped);
	reader->branch_line = reader->line;
	reader->had_fields = !is_bare;
	reader->was_indented = line->is_indented;
	return NULL;
}

/* For a line with branches, which ends a sample. `text` is what comes before them. */
static struct pd_error *read_branches(struct reader *reader, const struct pd_script_line *line,
				      struct pd_bytes text, const struct pd_raw_branch *branches)
{
	const bool has_fields = pd_bytes_trim(text).size;
	PD_TRY(settle_number(reader,
			     has_fields || line->is_indented ? NEXT_OTHER : NEXT_UNINDENTED));
	PD_TRY(check_wrapping(reader, line, text));
	struct draft *draft = &reader->draft;
	if (has_fields) {
		struct pd_script_fields fields = pd_parse_script_fields(text);
		if (!fields.is_ip_certain && fields.pid == PD_NO_PID)
			fields.pid = fields.heading_pid;
		PD_TRY(take_fields(reader, &fields));
	} else if (draft->is_one_line || (reader->blanks && !draft->has_heading)) {
		PD_TRY(end_sample(reader));
	}
	struct pd_raw_sample sample = draft->sample;
	sample.has_stack = !has_fields && sample.frame_count;
	sample.branches = branches;
	sample.branch_count = line->items;
	start_sample(reader);
	if (line->is_cut)
		note_fault(&reader->cut, reader->line);
	if (line->items || !line->is_cut)
		return reader->recording->consumer.sample(reader->recording->consumer.context,
							  &sample);
	pd_saturating_add(&reader->recording->malformed, sample.repeat);
	return NULL;
}

static struct pd_error *read_event(struct reader *reader, struct pd_bytes text)
{
	struct pd_mapping_change change;
	enum pd_script_record kind;
	PD_TRY(end_sample(reader));
	PD_TRY(pd_parse_script_record(reader->recording, text, &change, &kind));
	if (kind != PD_SCRIPT_CHANGE)
		return kind == PD_SCRIPT_MALFORMED ? note_fault(&reader->bad_events, reader->line)
						   : NULL;
	uint64_t pid;
	reader->last_pid = change.pid;
	reader->prints_lone_pids |= pd_parse_decimal(pd_bytes_word(&text), &pid) &&
				    pd_bytes_starts(pd_bytes_trim(text), "PERF_RECORD_");
	return reader->recording->consumer.change(reader->recording->consumer.context, &change);
}

/* Branches that are not "0xFROM/0xTO" must not pass for samples without any. */
static struct pd_error *refuse_other_branches(const struct reader *reader, struct pd_bytes text)
{
	struct pd_bytes before, unused;
	if (!pd_bytes_cut(text, "/-/", &before, &unused) || pd_bytes_contains(before, "(/"))
		return NULL;
	if (pd_bytes_contains(before, ":0x"))
		return refuse(
			reader, reader->line,
			"branches of the form BUILD-ID:0xADDRESS are not read; give perf.data, or the text of " PD_PERF_SCRIPT
			",brstack");
	if (follows_branches(reader))
		return refuse(reader, reader->line, wrapped);
	return refuse(reader, reader->line,
		      "the branches are not addresses; print the field brstack, not brstacksym");
}

/* With -F srcline, "  FILE:LINE" or "  FILE[OFFSET]" follows an address. */
static bool is_source_line(struct pd_bytes line, struct pd_bytes text)
{
	struct pd_bytes before, after;
	uint64_t number;
	if (text.data != line.data + 2)
		return false;
	const struct pd_bytes word = pd_bytes_word(&text);
	return (!text.size || pd_bytes_is(text, " (inlined)")) &&
	       ((pd_bytes_cut_last(word, ':', &before, &after) &&
		 pd_parse_decimal(after, &number)) ||
		(word.data[0] != '[' && word.data[word.size - 1] == ']'));
}

/* For a heading, a frame or a one-line sample. `text` is `line` without white space at its ends. */
static struct pd_error *read_fields(struct reader *reader, struct pd_bytes line,
				    struct pd_bytes text)
{
	struct draft *draft = &reader->draft;
	struct pd_script_fields fields;
	if (line.data[0] == '\t' && pd_parse_script_frame(text, &fields))
		return read_frame(reader, &fields, '\t');
	if (is_source_line(line, text))
		return NULL;
	PD_TRY(refuse_other_branches(reader, text));
	fields = pd_parse_script_fields(line);
	/*
	 * With -F pid, a heading is only a pid. It has a space after it, or padding to 5 columns.
	 */
	const bool is_lone_pid =
		fields.starts_with_ip && !fields.is_ip_certain && fields.heading_pid != PD_NO_PID &&
		!memchr(text.data, ' ', text.size) && line.data[line.size - 1] == ' ';
	if (is_lone_pid)
		return take_fields(reader, &(struct pd_script_fields){ .pid = fields.heading_pid });
	const bool is_padded_pid = fields.heading_pid != PD_NO_PID && text.data != line.data &&
				   line.size <= sizeof("4194304") - 1 && !draft->has_heading;
	if (fields.starts_with_ip && !is_padded_pid)
		return read_frame(reader, &fields, line.data[0]);
	if (!fields.has_ip && fields.pid == PD_NO_PID && !fields.has_time && !fields.event.size)
		return note_fault(&reader->unknown, reader->line);
	PD_TRY(take_fields(reader, &fields));
	draft->is_one_line = fields.has_ip;
	draft->heading_pid = fields.heading_pid;
	return fields.is_ip_certain ? end_sample(reader) : NULL;
}

static struct pd_error *read_unsymbolized(struct reader *reader, struct pd_bytes text)
{
	if (reader->number.digits)
		pd_unsymbolized_take_count(&reader->unsymbolized, reader->number.decimal,
					   reader->number.line);
	reader->number.digits = 0;
	reader->is_unsymbolized = true;
	uint64_t count;
	if (pd_parse_decimal(text, &count))
		pd_unsymbolized_take_count(&reader->unsymbolized, count, reader->line);
	else if (pd_is_unsymbolized_line(text) || pd_is_counted_address(text))
		return pd_unsymbolized_take(&reader->unsymbolized, reader->recording, text,
					    reader->line);
	else
		return note_fault(&reader->unknown, reader->line);
	return NULL;
}

/* For a line without branches that is neither blank nor a comment. */
static struct pd_error *read_line(struct reader *reader, struct pd_bytes line, struct pd_bytes text)
{
	const struct draft *draft = &reader->draft;
	struct number number = { .digits = text.size, .line = reader->line };
	const bool is_hex = pd_parse_hex(text, &number.hex);
	const bool is_decimal = is_hex && pd_parse_decimal(text, &number.decimal);
	if (pd_is_perf_event(text)) {
		PD_TRY(settle_number(reader, NEXT_OTHER));
		return read_event(reader, text);
	}
	/*
	 * An unsymbolized profile shows by its first range or context, or by an empty first list.
	 */
	if (reader->is_unsymbolized ||
	    (is_decimal && reader->number.digits && !reader->number.decimal) ||
	    (!is_hex && line.data[0] != '\t' && !draft->sample.frame_count &&
	     pd_is_unsymbolized_line(text)))
		return read_unsymbolized(reader, text);
	PD_TRY(settle_number(reader, line.data[0] == '\t'		? NEXT_TABBED
				     : is_hex && text.data == line.data ? NEXT_UNINDENTED
									: NEXT_OTHER));
	/*
	 * Among unindented frames, or right after a heading, decimal digits are one more address.
	 */
	const bool is_in_frames =
		!reader->blanks &&
		(draft->sample.frame_count ? !draft->is_last_indented : draft->has_heading);
	if (!is_decimal || text.size != line.size || is_in_frames)
		return read_fields(reader, line, text);
	reader->number = number;
	return end_sample(reader);
}

static struct pd_error *read_batch(struct reader *reader, const struct pd_script_batch *batch)
{
	struct pd_bytes rest = pd_sink_bytes(&batch->text);
	size_t item = 0;
	pd_vec_each(line, &batch->lines) {
		const struct pd_bytes whole = pd_bytes_head(rest, line->size);
		rest = pd_bytes_skip(rest, line->size);
		reader->line++;
		struct pd_bytes text;
		if (line->is_bare_frame && !reader->number.digits && !reader->is_unsymbolized) {
			PD_TRY(read_frame(reader, &(struct pd_script_fields){ .ip = line->frame },
					  '\t'));
		} else if (line->has_branches) {
			reader->is_unsymbolized = false;
			PD_TRY(read_branches(reader, line, whole, &batch->items.items[item]));
		} else if ((text = pd_bytes_trim(whole)).size && !pd_is_script_comment(text)) {
			PD_TRY(read_line(reader, whole, text));
		} else {
			reader->blanks += !text.size;
			continue;
		}
		reader->blanks = 0;
		item += line->items;
	}
	return NULL;
}

/* Two tasks that run side by side: 0 reads this round's batch, and 1 fills the next round's. */
static struct pd_error *read_or_fill(void *context, uint32_t worker, size_t task)
{
	(void)worker;
	struct reader *reader = context;
	struct pd_script_batch *batch = &reader->batches[(reader->round + task) % 2];
	return task ? pd_script_batch_fill(batch, reader->lines, &reader->brstack)
		    : read_batch(reader, batch);
}

/*
 * Refuses a recording in which lines were cut or damaged, and remarks on lesser faults. A cut in
 * the last line loses no earlier samples: perf was stopped as it printed, and the recording only
 * ends early.
 */
static struct pd_error *report_faults(const struct reader *reader, struct faulty_lines lines,
				      const char *what, bool is_loss)
{
	const struct pd_recording *recording = reader->recording;
	if (!lines.count)
		return NULL;
	if (is_loss && lines.first != reader->line && !recording->allows_partial)
		return pd_error_create(
			PD_ERROR_MALFORMED,
			"%s:%" PRIu64 ": %s (%" PRIu64 " such line%s); " PD_USE_WHAT_IS_LEFT,
			recording->path, lines.first, what, lines.count, pd_plural(lines.count));
	pd_warn(recording->remarks,
		"%s:%" PRIu64 ": %s; skipped what cannot be read in %" PRIu64 " such line%s",
		recording->path, lines.first, what, lines.count, pd_plural(lines.count));
	return NULL;
}

static struct pd_error *finish(struct reader *reader)
{
	const struct pd_recording *recording = reader->recording;
	reader->blanks = 0;
	if (reader->number.digits > MAX_COUNT_DIGITS)
		PD_TRY(settle_number(reader, NEXT_UNINDENTED));
	if (reader->number.digits)
		note_fault(&reader->unknown, reader->number.line);
	PD_TRY(end_sample(reader));
	if (recording->unsymbolized.count)
		PD_TRY(pd_unsymbolized_finish(&reader->unsymbolized, recording, reader->line));
	PD_TRY(report_faults(reader, reader->cut, "the line is cut off within a branch", true));
	PD_TRY(report_faults(reader, reader->bad_events,
			     "this mmap, fork or exec event cannot be read", true));
	return report_faults(reader, reader->unknown, "this is neither a sample nor an event",
			     false);
}

struct pd_error *pd_read_script(struct pd_recording *recording, struct pd_lines *input)
{
	PD_AUTO(reader) *reader = aligned_alloc(_Alignof(struct reader), sizeof(*reader));
	if (!reader)
		return pd_no_memory();
	memset(reader, 0, sizeof(*reader));
	reader->recording = recording;
	reader->lines = input;
	start_sample(reader);
	do {
		PD_TRY(pd_parallel_for(reader->round ? recording->jobs : 1, 2, read_or_fill,
				       reader));
		pd_progress(recording->reporter, "reading samples", input->consumed, input->total);
	} while (reader->batches[++reader->round % 2].lines.count);
	return finish(reader);
}
