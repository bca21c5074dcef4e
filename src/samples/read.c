#include "samples/read.h"

#include <inttypes.h>

#include "base/parallel.h"
#include "samples/batch.h"
#include "samples/mappings.h"
#include "samples/summed.h"
#include "samples/unwind.h"

/* Of a sample; the outermost frames beyond these are not used. */
#define MOST_FRAMES 8192
/* Hardware reports a few wrong branches; another build makes most of them wrong. */
#define MOST_MISFITS_PERCENT 1

struct reader {
	struct pd_samples *samples;
	struct pd_lines *lines;
	enum pd_stack_use stacks;
	struct pd_mappings mappings;
	struct pd_summed summed;
	struct pd_brstack_reader *brstack;
	struct pd_trace_batch batches[2];
	size_t round; /* its lowest bit selects the batch that is being counted */

	/* The sample that is being read. */
	struct pd_sample sample;
	uint64_t pid;
	uint64_t loose_lines; /* an address alone, with no tab: a sample, a frame or a pid */
	uint64_t loose_pid;
	bool has_tabbed_frames;
};

static void reader_deinit(struct reader *reader)
{
	pd_mappings_deinit(&reader->mappings);
	pd_summed_deinit(&reader->summed);
	free(reader->brstack);
	pd_trace_batch_deinit(&reader->batches[0]);
	pd_trace_batch_deinit(&reader->batches[1]);
	pd_vec_free(&reader->sample.branches);
	pd_vec_free(&reader->sample.stack);
}

static void drop(struct reader *reader, enum pd_drop cause, uint64_t count)
{
	pd_saturating_add(&reader->samples->account.dropped[cause], count);
}

static void start_sample(struct reader *reader)
{
	reader->sample.stack.count = reader->sample.branches.count = 0;
	reader->sample.repeat = 1;
	reader->pid = PD_NO_PID;
	reader->loose_lines = 0;
	reader->has_tabbed_frames = false;
}

/* What was read so far had no branches after it. */
static void abandon_sample(struct reader *reader)
{
	drop(reader, PD_DROP_NO_BRANCHES,
	     reader->has_tabbed_frames ? reader->sample.repeat : reader->loose_lines);
	start_sample(reader);
}

/* The offset of an instruction, or PD_EXTERNAL. */
PD_INLINE uint32_t locate(struct reader *reader, uint64_t address, bool *is_misfit)
{
	const uint64_t offset = pd_mapped_offset(&reader->mappings, reader->pid, address);
	const uint8_t mark = pd_mark_at(&reader->samples->code, offset);
	if (pd_likely(mark & PD_MARK_START))
		return (uint32_t)offset;
	*is_misfit |= offset && mark != PD_MARK_STUB;
	return PD_EXTERNAL;
}

static void end_sample(struct reader *reader)
{
	struct pd_samples *samples = reader->samples;
	const struct pd_sample *sample = &reader->sample;
	const bool in_context = reader->stacks != PD_IGNORE_STACKS && sample->stack.count;
	samples->account.with_stacks += sample->stack.count != 0;
	if (!sample->branches.count) {
		drop(reader, PD_DROP_ELSEWHERE, sample->repeat);
	} else if (!in_context && reader->stacks == PD_REQUIRE_STACKS) {
		drop(reader, PD_DROP_NO_STACK, sample->repeat);
	} else if (in_context &&
		   (pd_mark_at(&samples->code, sample->stack.items[0]) & PD_MARK_FRAMELESS)) {
		drop(reader, PD_DROP_FRAMELESS, sample->repeat);
	} else {
		(in_context ? pd_count_in_context : pd_count_flat)(samples, sample);
		pd_saturating_add(&samples->account.used, sample->repeat);
	}
	start_sample(reader);
}

static struct pd_error *read_branches(struct reader *reader, const struct pd_brstack_item *items,
				      size_t count)
{
	if (!count) {
		drop(reader, PD_DROP_MALFORMED, reader->sample.repeat);
		start_sample(reader);
		return NULL;
	}
	if (!pd_vec_reserve(&reader->sample.branches, count))
		return pd_no_memory();
	struct pd_branch *branches = reader->sample.branches.items;
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		bool is_misfit = false;
		const struct pd_branch branch = { locate(reader, items[i].from, &is_misfit),
						  locate(reader, items[i].to, &is_misfit) };
		branches[kept] = branch;
		kept += branch.from || branch.to;
		if (pd_unlikely(is_misfit)) {
			pd_saturating_add(&reader->samples->account.branches,
					  reader->sample.repeat);
			pd_saturating_add(&reader->samples->account.misfits, reader->sample.repeat);
		}
	}
	reader->sample.branches.count = kept;
	end_sample(reader);
	return NULL;
}

/* The first of the words that is "PID" or "PID/TID". */
static uint64_t pid_among(struct pd_bytes words)
{
	uint64_t pid;
	for (struct pd_bytes word, thread; (word = pd_bytes_word(&words)).size;) {
		pd_bytes_cut(word, "/", &word, &thread);
		if (pd_parse_decimal(word, &pid))
			return pid;
	}
	return PD_NO_PID;
}

static struct pd_error *read_sample_line(struct reader *reader, struct pd_bytes fields,
					 const struct pd_brstack_item *items, size_t count)
{
	/* A line that has its own fields is a whole sample. An address is no known pid. */
	if (fields.size) {
		const uint64_t repeat = reader->sample.repeat;
		abandon_sample(reader);
		reader->sample.repeat = repeat;
		reader->pid = pid_among(fields);
	}
	return read_branches(reader, items, count);
}

static struct pd_error *read_frame(struct reader *reader, uint64_t address, struct pd_bytes word,
				   bool is_tabbed)
{
	if (is_tabbed && !reader->has_tabbed_frames && reader->loose_lines) {
		reader->pid = reader->loose_pid;
		reader->sample.stack.count = 0;
	}
	reader->has_tabbed_frames |= is_tabbed;
	reader->loose_lines += !is_tabbed;
	if (!is_tabbed)
		reader->loose_pid = pid_among(word);
	bool is_misfit = false;
	if (reader->sample.stack.count < MOST_FRAMES &&
	    !pd_vec_push(&reader->sample.stack, locate(reader, address, &is_misfit)))
		return pd_no_memory();
	return NULL;
}

static struct pd_error *read_line(struct reader *reader, struct pd_bytes line)
{
	const struct pd_bytes text = pd_bytes_trim(line);
	struct pd_bytes before, after;
	if (!text.size || text.data[0] == '#') {
		if (reader->sample.stack.count)
			abandon_sample(reader);
		return NULL;
	}
	uint64_t number;
	const bool is_alone = pd_parse_hex(text, &number);
	if (is_alone && text.data == line.data && !reader->sample.stack.count &&
	    pd_parse_decimal(text, &reader->sample.repeat))
		return NULL;
	if (is_alone)
		return read_frame(reader, number, text, line.data[0] == '\t');
	if (pd_bytes_cut(text, "PERF_RECORD_MMAP", &before, &after))
		return pd_mappings_add(&reader->mappings, after);
	if (pd_is_perf_event(text))
		return NULL;

	after = text;
	if (line.data[0] == '\t' && pd_parse_hex(pd_bytes_word(&after), &number))
		return read_frame(reader, number, text, true);
	bool is_summed;
	PD_TRY(pd_summed_take(&reader->summed, text, &is_summed));
	if (is_summed) {
		start_sample(reader);
		return NULL;
	}
	/* The fields of a sample whose call stack follows, or a sample with nothing else. */
	const uint64_t repeat = reader->sample.stack.count ? 1 : reader->sample.repeat;
	abandon_sample(reader);
	reader->sample.repeat = repeat;
	reader->pid = reader->loose_pid = pid_among(text);
	reader->loose_lines = reader->pid != PD_NO_PID;
	return NULL;
}

static struct pd_error *read_batch(struct reader *reader, const struct pd_trace_batch *batch)
{
	struct pd_bytes rest = pd_sink_bytes(&batch->text);
	size_t item = 0;
	pd_vec_each(line, &batch->lines) {
		const struct pd_bytes text = pd_bytes_head(rest, line->size);
		PD_TRY(line->has_branches ? read_sample_line(reader, text,
							     &batch->items.items[item], line->items)
					  : read_line(reader, text));
		rest = pd_bytes_skip(rest, line->size);
		item += line->items;
	}
	return reader->samples->out_of_memory ? pd_no_memory() : NULL;
}

static struct pd_error *count_or_fill(void *context, uint32_t worker, size_t task)
{
	(void)worker;
	struct reader *reader = context;
	struct pd_trace_batch *batch = &reader->batches[(reader->round + task) % 2];
	return task ? pd_trace_batch_fill(batch, reader->lines, reader->brstack)
		    : read_batch(reader, batch);
}

static struct pd_error *read_trace(struct reader *reader, const struct pd_binary_options *options)
{
	struct pd_error *error;
	do {
		error = pd_parallel_for(reader->round ? options->jobs : 1, 2, count_or_fill,
					reader);
		pd_progress(options->reporter, "reading samples", reader->lines->consumed,
			    reader->lines->total);
	} while (!error && reader->batches[++reader->round % 2].lines.count);
	pd_progress(options->reporter, NULL, 0, 0);
	return error;
}

static struct pd_error *refuse(const struct reader *reader, const char *why)
{
	return pd_error_create(PD_ERROR_REFUSED, "%s: no sample can be counted on %s: %s",
			       reader->lines->path, reader->samples->code.elf->path, why);
}

static struct pd_error *judge(const struct reader *reader)
{
	const struct pd_sample_account *account = &reader->samples->account;
	const struct pd_mappings *mappings = &reader->mappings;
	const struct pd_elf *elf = reader->samples->code.elf;
	const uint64_t *dropped = account->dropped;
	const bool has_branches = account->used || account->misfits || dropped[PD_DROP_ELSEWHERE] ||
				  dropped[PD_DROP_NO_STACK] || dropped[PD_DROP_FRAMELESS];
	if (!has_branches && dropped[PD_DROP_NO_BRANCHES])
		return refuse(
			reader,
			"they have no branch stack; record with perf record -b, and print with " PD_PERF_SCRIPT);
	if (!has_branches)
		return refuse(reader, "the file has none; give the text of " PD_PERF_SCRIPT
				      ", after perf record -b");
	if (!account->is_summed && !mappings->matches && mappings->has_other_build)
		return refuse(reader,
			      "the mmap events have another build ID; give the build that ran");
	if (!account->is_summed && !mappings->matches && mappings->events)
		return refuse(
			reader,
			"no mmap event has its file name; give it under the name that it ran with");
	if (!account->is_summed && !mappings->matches && elf->header.e_type != ET_EXEC)
		return refuse(
			reader,
			"there are no mmap events to say where it was loaded; print with " PD_PERF_SCRIPT);
	if ((pd_u128)account->misfits * 100 > (pd_u128)account->branches * MOST_MISFITS_PERCENT)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: %" PRIu64 " of %" PRIu64
			" branches do not fit the instructions of %s, so the samples are of another build; give the very file that ran",
			reader->lines->path, account->misfits, account->branches, elf->path);
	if (reader->stacks == PD_REQUIRE_STACKS && !account->with_stacks)
		return refuse(
			reader,
			"a context profile needs the addresses of call stacks; record with perf record -b -g, and print with " PD_PERF_SCRIPT);
	if (!reader->samples->runs.count)
		return refuse(
			reader,
			"no two branches in a row are in its code; record while it runs, with perf record -b");
	return NULL;
}

struct pd_error *pd_samples_read(struct pd_binary *binary, struct pd_lines *lines,
				 enum pd_stack_use stacks, struct pd_samples **ret)
{
	PD_AUTO(pd_samples) *samples = calloc(1, sizeof(*samples));
	if (!samples || !pd_vec_push(&samples->contexts, (struct pd_context){ 0 }))
		return pd_no_memory();
	PD_TRY(pd_instructions_init(binary, &samples->code));
	PD_SCOPED(reader) reader = { .samples = samples, .lines = lines, .stacks = stacks };
	PD_TRY(pd_mappings_init(pd_binary_elf(binary), &reader.mappings));
	reader.brstack = calloc(1, sizeof(*reader.brstack));
	if (!reader.brstack)
		return pd_no_memory();
	start_sample(&reader);
	PD_TRY(read_trace(&reader, pd_binary_options(binary)));
	if (!reader.summed.lines.count)
		abandon_sample(&reader);
	pd_summed_count(&reader.summed, samples, stacks != PD_IGNORE_STACKS);
	if (samples->out_of_memory)
		return pd_no_memory();
	pd_samples_settle(samples);
	PD_TRY(judge(&reader));
	*ret = PD_TAKE(samples);
	return NULL;
}
