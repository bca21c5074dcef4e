#include "pgo/samples/checks.h"

#include <inttypes.h>

#include "base/sink.h"
#include "pgo/samples/events.h"

/* Hardware reports a few wrong branches; another build makes most of them wrong. */
#define MAX_MISMATCH_PERCENT 1
#define MAX_NAMES_SHOWN 8

static const char *binary_path(const struct pd_counter *counter)
{
	return counter->sums->samples->code.elf->path;
}

static PD_PRINTF(2, 3) struct pd_error *refuse(const struct pd_counter *counter, const char *format,
					       ...)
{
	va_list arguments;
	va_start(arguments, format);
	PD_FREE char *why = pd_format_text(format, arguments);
	va_end(arguments);
	return why ? pd_error_create(PD_ERROR_REFUSED, "%s: no sample can be counted on %s: %s",
				     counter->recording.path, binary_path(counter), why)
		   : pd_no_memory();
}

static bool is_over_limit(uint64_t part, uint64_t whole)
{
	return (pd_u128)part * 100 > (pd_u128)whole * MAX_MISMATCH_PERCENT;
}

/*
 * The first file of a kind, or PD_NONE. Files are identified again, because a pipe may list a build
 * ID only after the mapping that was counted.
 */
static uint32_t find_file(const struct pd_counter *counter, enum pd_file_kind kind)
{
	for (uint32_t i = 0; i < counter->files.count; i++) {
		if (counter->files.items[i].is_identified &&
		    pd_identify_file(counter->identity, &counter->recording.files, i) == kind)
			return i;
	}
	return PD_NONE;
}

static bool names_the_binary(const struct pd_counter *counter)
{
	return find_file(counter, PD_FILE_SAME_ID) != PD_NONE ||
	       find_file(counter, PD_FILE_SAME_NAME) != PD_NONE;
}

/* Whether a file that was taken for the binary by its name later proved to have another build ID.
 */
static bool has_counted_other_build(const struct pd_counter *counter)
{
	for (uint32_t i = 0; i < counter->files.count; i++) {
		if (pd_is_the_binary(counter->files.items[i].kind) &&
		    pd_identify_file(counter->identity, &counter->recording.files, i) ==
			    PD_FILE_OTHER_BUILD)
			return true;
	}
	return false;
}

struct id_text {
	char digits[2 * PD_BUILD_ID_BYTES + 1];
};

static struct id_text id_text(struct pd_bytes id)
{
	struct id_text text = { 0 };
	for (size_t i = 0; i < 2 * PD_MIN(id.size, PD_BUILD_ID_BYTES); i++)
		text.digits[i] = "0123456789abcdef"[id.data[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
	return text;
}

static struct pd_error *refuse_other_build(const struct pd_counter *counter)
{
	const uint32_t file = find_file(counter, PD_FILE_OTHER_BUILD);
	if (file == PD_NONE || (names_the_binary(counter) && !has_counted_other_build(counter)))
		return NULL;
	const struct pd_recorded_names *files = &counter->recording.files;
	return refuse(
		counter,
		"it has the build ID %s, and the samples are of another build: %.*s had %s; give the build that ran",
		id_text(counter->identity->build_id).digits, PD_BYTES_ARG(files->items[file].text),
		id_text(pd_recorded_build_id(files, file)).digits);
}

struct pd_bytes pd_counted_event(const struct pd_counter *counter)
{
	for (size_t i = 0; i < counter->events.count; i++) {
		if (counter->events.items[i].in_binary)
			return counter->recording.events.items[i].text;
	}
	return (struct pd_bytes){ 0 };
}

static struct pd_error *refuse_with_events(const struct pd_counter *counter, const char *why)
{
	PD_SCOPED(pd_sink) list = { 0 };
	for (size_t i = 0, shown = 0; i < counter->events.count && shown < MAX_NAMES_SHOWN; i++) {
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

static struct pd_error *refuse_unlike_events(const struct pd_counter *counter)
{
	const struct pd_bytes kind = pd_event_kind(pd_counted_event(counter));
	for (size_t i = 0; i < counter->events.count; i++) {
		if (counter->events.items[i].in_binary &&
		    !pd_bytes_equal(kind, pd_event_kind(counter->recording.events.items[i].text)))
			return refuse_with_events(
				counter, "it has samples of unlike events, which cannot be summed");
	}
	return NULL;
}

/* How much of the recording contradicts the binary's instructions: `count` of `among` `what`. */
struct mismatches {
	uint64_t count, among;
	const char *what;
};

static struct mismatches mismatches_of(const struct pd_counter *counter)
{
	const struct pd_sample_summary *summary = &counter->summary;
	if (counter->has_branches)
		return (struct mismatches){ summary->mismatches, summary->branches,
					    summary->is_unsymbolized ? "counts" : "branches" };
	return (struct mismatches){ summary->dropped[PD_DROP_MISMATCH], counter->hits, "samples" };
}

/*
 * Whether all that was counted is of this very build. Mismatches then come from code that is
 * patched as it runs, as the kernel's is.
 */
static bool has_matching_build_id(const struct pd_counter *counter)
{
	return find_file(counter, PD_FILE_SAME_ID) != PD_NONE &&
	       find_file(counter, PD_FILE_SAME_NAME) == PD_NONE && !counter->mappings.remapped;
}

struct pd_error *pd_refuse_wrong_samples(const struct pd_counter *counter)
{
	PD_TRY(refuse_other_build(counter));
	PD_TRY(refuse_unlike_events(counter));
	if (is_over_limit(counter->bare_offsets, counter->summary.with_stacks) &&
	    (!counter->has_branches || counter->options->stacks != PD_IGNORE_STACKS))
		return refuse(
			counter,
			"this perf prints the frames of call stacks as offsets, and the text does not say in which file; give perf.data, or the text of " PD_PERF_SCRIPT
			"%s --no-inline",
			counter->has_branches ? ",brstack" : "");
	const struct mismatches mismatches = mismatches_of(counter);
	if (is_over_limit(mismatches.count, mismatches.among) &&
	    (!has_matching_build_id(counter) || mismatches.count > mismatches.among / 2))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: %" PRIu64 " of %" PRIu64
			" %s do not fit the instructions of %s, so the samples are of another build; give the very file that ran",
			counter->recording.path, mismatches.count, mismatches.among,
			mismatches.what, binary_path(counter));
	return NULL;
}

static struct pd_error *explain_empty_recording(const struct pd_counter *counter)
{
	if (counter->recording.has_hardware_trace)
		return refuse(
			counter,
			"it holds a hardware trace; decode that with perf inject --itrace=i10000il64 --strip");
	if (counter->summary.dropped[PD_DROP_MALFORMED])
		return refuse(counter, "they have no addresses; print with " PD_PERF_SCRIPT);
	if (counter->recording.is_text)
		return refuse(counter,
			      "the file has none; give perf.data, or the text of " PD_PERF_SCRIPT);
	return refuse(counter, "the recording has none; record for longer, or raise perf's -F");
}

/*
 * For a recording that never maps the binary. The message names the first file that was mapped,
 * since that is the program if perf started it. Text of a non-PIE program needs no mapping.
 */
static struct pd_error *explain_no_mapping(const struct pd_counter *counter)
{
	struct pd_bytes first = { 0 };
	for (size_t i = counter->files.count; i--;) {
		const struct pd_bytes path = counter->recording.files.items[i].text;
		const bool is_program =
			pd_bytes_starts(path, "/") && !pd_bytes_contains(path, ".ko");
		if (counter->files.items[i].is_mapped && (is_program || !first.size))
			first = path;
	}
	if (counter->identity->is_kernel && first.size)
		return refuse(counter, "the kernel was not recorded; record as root, without :u");
	if (first.size)
		return refuse(
			counter,
			"no mmap event has its file name or build ID, and the first is of %.*s; give the name that it ran under with --mapped-as=NAME",
			PD_BYTES_ARG(first));
	if (counter->recording.is_text &&
	    counter->sums->samples->code.elf->header.e_type == ET_EXEC)
		return NULL;
	return refuse(counter, "there are no mmap events to say where it was loaded%s",
		      counter->recording.is_text ? "; print with " PD_PERF_SCRIPT : "");
}

/* An error if --event or --pid excluded all of the `total` samples. */
static struct pd_error *explain_filters(const struct pd_counter *counter, uint64_t total)
{
	const uint64_t *dropped = counter->summary.dropped;
	if (dropped[PD_DROP_OTHER_EVENT] == total)
		return counter->events.count
			       ? refuse_with_events(counter, "no sample is of the chosen event")
			       : refuse(counter,
					"the text names no event for --event to choose; print with " PD_PERF_SCRIPT);
	if (dropped[PD_DROP_OTHER_PROCESS] == total - dropped[PD_DROP_OTHER_EVENT])
		return refuse(
			counter, "%s",
			counter->has_pids
				? "none is of a process that --pid names; perf report --sort=pid lists them"
				: "they name no process for --pid to choose; print with " PD_PERF_SCRIPT);
	return NULL;
}

struct pd_error *pd_explain_no_samples(const struct pd_counter *counter)
{
	const struct pd_sample_summary *summary = &counter->summary;
	const uint64_t total = pd_dropped_samples(summary) - summary->dropped[PD_DROP_MALFORMED];
	if (!summary->used && !total)
		return explain_empty_recording(counter);
	if (!summary->used)
		PD_TRY(explain_filters(counter, total));
	if (!summary->is_unsymbolized && !names_the_binary(counter))
		PD_TRY(explain_no_mapping(counter));
	if (counter->has_unplaced_kernel)
		return refuse(
			counter,
			"perf could not see where the kernel was; record as root, with the sysctl kernel.kptr_restrict below 2");
	const bool is_in_binary = summary->used || summary->dropped[PD_DROP_NO_STACK];
	if (counter->options->stacks == PD_REQUIRE_STACKS && is_in_binary && !summary->with_stacks)
		return refuse(
			counter,
			"a context profile needs the addresses of call stacks%s; build with -fno-omit-frame-pointer, and record with perf record %s-g",
			counter->recording.has_stack_dumps
				? ", and those of --call-graph=dwarf are not unwound"
				: "",
			counter->has_branches ? "-b " : "");
	if (summary->used)
		return NULL;
	enum pd_drop_reason most = PD_DROP_ELSEWHERE;
	for (enum pd_drop_reason reason = PD_DROP_NO_BRANCHES; reason < PD_DROP_COUNT; reason++)
		most = summary->dropped[reason] > summary->dropped[most] ? reason : most;
	return refuse(counter, "%" PRIu64 " %s %s; record while its own code runs, and for longer",
		      summary->dropped[most], summary->dropped[most] == 1 ? "is" : "are",
		      pd_drop_reason_text(most));
}

void pd_warn_of_weak_samples(const struct pd_counter *counter)
{
	const struct pd_recording *recording = &counter->recording;
	const struct mismatches mismatches = mismatches_of(counter);
	if (mismatches.count)
		pd_warn(recording->reporter,
			"%s: left out %" PRIu64 " of %" PRIu64
			" %s, which do not fit the instructions; %s",
			recording->path, mismatches.count, mismatches.among, mismatches.what,
			has_matching_build_id(counter)
				? "the build ID is right, so the code may have been patched as it ran"
				: "check that this very build ran");
	if (counter->summary.dropped[PD_DROP_OTHER_BUILD]) {
		const uint32_t file = find_file(counter, PD_FILE_OTHER_BUILD);
		pd_warn(recording->reporter, "%s: left out the samples of the build %s; %s is %s",
			recording->path,
			file == PD_NONE
				? "that ran first"
				: id_text(pd_recorded_build_id(&recording->files, file)).digits,
			binary_path(counter), id_text(counter->identity->build_id).digits);
	}
	if (counter->mappings.remapped)
		pd_warn(recording->reporter,
			"%s: anonymous memory took the place of the code of %s, as for huge pages; its samples are counted as that code's",
			recording->path, binary_path(counter));
	if (recording->has_filtered_branches)
		pd_warn(recording->reporter,
			"%s: only some kinds of branch were recorded, so just the sampled addresses are used; record with -b, or -j any",
			recording->path);
}
