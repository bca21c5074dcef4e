#include "pgo/samples/no_samples.h"

#include <inttypes.h>

#include "base/bounds.h"
#include "base/sink.h"

const char *pd_counted_binaries_text(const struct pd_binaries *binaries)
{
	if (binaries->options->scope != PD_COUNT_GIVEN)
		return "any binary";
	return binaries->given == 1 ? binaries->list.items->path : "the given files";
}

struct pd_error *pd_refuse_recording(const struct pd_counter *counter, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	PD_FREE char *why = pd_format_text(format, arguments);
	va_end(arguments);
	return why ? pd_error_create(PD_ERROR_REFUSED, "%s: no sample can be counted on %s: %s",
				     counter->recording.path,
				     pd_counted_binaries_text(counter->binaries), why)
		   : pd_no_memory();
}

struct pd_error *pd_refuse_with_events(const struct pd_counter *counter, const char *why)
{
	PD_SCOPED(pd_sink) list = { 0 };
	for (size_t i = 0, shown = 0; i < counter->events.count && shown < PD_MAX_SHOWN_CHOICES;
	     i++) {
		if (counter->events.items[i].samples)
			pd_put_format(&list, "%s%.*s (%" PRIu64 ")", shown++ ? ", " : "",
				      PD_BYTES_ARG(counter->recording.events.items[i].text),
				      counter->events.items[i].samples);
	}
	pd_put_char(&list, '\0');
	return list.error
		       ? pd_no_memory()
		       : pd_error_create(PD_ERROR_REFUSED, "%s: %s; choose with --event among: %s",
					 counter->recording.path, why, (const char *)list.data);
}

static struct pd_error *explain_empty_recording(const struct pd_counter *counter)
{
	if (counter->recording.has_hardware_trace)
		return pd_refuse_recording(counter, "it holds a hardware trace; " PD_DECODE_TRACE);
	if (counter->summary.dropped[PD_DROP_MALFORMED])
		return pd_refuse_recording(counter,
					   "they have no addresses; print with " PD_PERF_SCRIPT);
	if (counter->recording.is_text)
		return pd_refuse_recording(
			counter,
			"the file has none; give perf.data, or the text of " PD_PERF_SCRIPT);
	return pd_refuse_recording(counter,
				   "the recording has none; record for longer, or raise perf's -F");
}

static struct pd_error *explain_no_mappings(const struct pd_counter *counter)
{
	return pd_refuse_recording(counter, "there are no mmap events to say where it was loaded%s",
				   counter->recording.is_text ? "; print with " PD_PERF_SCRIPT
							      : "");
}

/*
 * An error if the recording never maps the only binary. The message names the first file that was
 * mapped, since that is the program if perf started it. Text of a non-PIE program needs no mapping.
 */
static struct pd_error *require_mapping(const struct pd_counter *counter)
{
	const char *first = NULL, *program = NULL, *unchosen = NULL;
	pd_each_recorded_file(file, counter) {
		if (file->counted != PD_NONE)
			return NULL;
		first = !first && file->mapping.size ? file->path : first;
		if (!program && file->mapping.size && file->path[0] == '/' && !file->is_module)
			program = file->path;
		unchosen = file->evidence == PD_FILE_NOT_CHOSEN ? file->path : unchosen;
	}
	const struct pd_sampled_binary *only = counter->binaries->list.items;
	if (unchosen)
		return pd_refuse_recording(
			counter,
			"no file of its name or build ID has an inode that --inode names; --samples without FILE lists them");
	if (only->is_kernel && first)
		return pd_refuse_recording(
			counter, "the kernel was not recorded; record as root, without :u");
	if (first)
		return pd_refuse_recording(
			counter,
			"no mmap event has its file name or build ID, and the first is of %s; give the name that it ran under with --mapped-as=NAME",
			program ? program : first);
	if (counter->recording.is_text && only->samples->code.elf->header.e_type == ET_EXEC)
		return NULL;
	return explain_no_mappings(counter);
}

/* An error if the choice of events, or --pid, excluded all of the `total` samples. */
static struct pd_error *explain_filters(const struct pd_counter *counter, uint64_t total)
{
	const uint64_t *dropped = counter->summary.dropped;
	if (dropped[PD_DROP_OTHER_EVENT] == total && !counter->binaries->options->event)
		return pd_refuse_with_events(
			counter,
			"none of its events is known to measure time or executions, as cycles and cpu-clock do, so a profile would mislead");
	if (dropped[PD_DROP_OTHER_EVENT] == total)
		return counter->events.count
			       ? pd_refuse_with_events(counter, "no sample is of the chosen event")
			       : pd_refuse_recording(
					 counter,
					 "the text names no event for --event to choose; print with " PD_PERF_SCRIPT);
	if (dropped[PD_DROP_OTHER_PROCESS] == total - dropped[PD_DROP_OTHER_EVENT])
		return pd_refuse_recording(
			counter, "%s",
			counter->has_pids
				? "none is of a process that --pid names; perf report --sort=pid lists them"
				: "they name no process for --pid to choose; print with " PD_PERF_SCRIPT);
	return NULL;
}

static struct pd_error *explain_no_stacks(const struct pd_counter *counter)
{
	const struct pd_recording *recording = &counter->recording;
	if (recording->has_callchains && !recording->has_stack_dumps)
		return pd_refuse_recording(
			counter,
			"a context profile needs call stacks, and those that were recorded have no frames in it; record without --kernel-callchains");
	return pd_refuse_recording(
		counter,
		"a context profile needs the addresses of call stacks%s; build with -fno-omit-frame-pointer, and record with perf record %s%s",
		recording->has_stack_dumps ? ", and those of --call-graph=dwarf are not unwound"
					   : "",
		counter->totals->has_branches ? "-b " : "",
		recording->has_stack_dumps ? "--call-graph=fp" : "-g");
}

static struct pd_error *explain_drops(const struct pd_counter *counter)
{
	const struct pd_sample_summary *summary = &counter->summary;
	enum pd_drop_reason most = PD_DROP_ELSEWHERE;
	for (enum pd_drop_reason reason = PD_DROP_NO_BRANCHES; reason < PD_DROP_COUNT; reason++)
		most = summary->dropped[reason] > summary->dropped[most] ? reason : most;
	if (most == PD_DROP_ELSEWHERE &&
	    (counter->binaries->given != 1 || !counter->binaries->list.items->samples))
		return pd_refuse_recording(
			counter,
			"none is in %s; --samples without FILE or action lists where they are",
			counter->binaries->options->scope == PD_COUNT_FOUND
				? "a binary that has probes and is found on this machine"
				: "one that has probes or DWARF");
	return pd_refuse_recording(
		counter, "%" PRIu64 " %s %s; %srecord while its own code runs, and for longer",
		summary->dropped[most], summary->dropped[most] == 1 ? "is" : "are",
		pd_drop_reason_text(most),
		most == PD_DROP_ELSEWHERE ? "name no FILE to count its libraries too, or " : "");
}

struct pd_error *pd_explain_no_samples(const struct pd_counter *counter)
{
	const struct pd_binaries *binaries = counter->binaries;
	const struct pd_sample_summary *summary = &counter->summary;
	const uint64_t total = pd_dropped_samples(summary) - summary->dropped[PD_DROP_MALFORMED];
	if (!summary->used && !total)
		return explain_empty_recording(counter);
	if (!summary->used)
		PD_TRY(explain_filters(counter, total));
	if (binaries->given == 1 && binaries->list.items->samples && !summary->is_unsymbolized)
		PD_TRY(require_mapping(counter));
	else if (!summary->used && !counter->locator.has_mappings)
		return explain_no_mappings(counter);
	if (counter->locator.has_unplaced_kernel)
		return pd_refuse_recording(
			counter,
			"perf could not see where the kernel was; record as root, with the sysctl kernel.kptr_restrict below 2");
	const bool is_in_binary = summary->used || summary->dropped[PD_DROP_NO_STACK];
	if (binaries->options->stacks == PD_REQUIRE_STACKS && is_in_binary && !summary->with_stacks)
		return explain_no_stacks(counter);
	return summary->used || binaries->options->scope == PD_COUNT_NONE ? NULL
									  : explain_drops(counter);
}

bool pd_has_missed_the_binaries(const struct pd_counter *counter)
{
	const struct pd_sample_options *options = counter->binaries->options;
	const uint64_t *dropped = counter->summary.dropped;
	const bool has_filtered =
		(!dropped[PD_DROP_OTHER_EVENT] || (options->event && counter->events.count)) &&
		(!dropped[PD_DROP_OTHER_PROCESS] || counter->has_pids);
	const uint64_t harmless = (counter->locator.has_mappings ? dropped[PD_DROP_ELSEWHERE] : 0) +
				  dropped[PD_DROP_OTHER_EVENT] + dropped[PD_DROP_OTHER_PROCESS];
	return !counter->summary.used && has_filtered && !counter->recording.has_hardware_trace &&
	       !counter->locator.has_unplaced_kernel &&
	       harmless == pd_dropped_samples(&counter->summary);
}
