#include "pgo/perf/unsymbolized.h"

#include <inttypes.h>

static bool parse_counted(struct pd_bytes line, struct pd_unsymbolized_line *ret)
{
	struct pd_bytes from, to, count;
	if (!pd_bytes_cut(line, "-", &from, &to) || !pd_bytes_cut(to, ":", &to, &count))
		return false;
	ret->kind = pd_bytes_starts(to, ">") ? PD_UNSYMBOLIZED_BRANCH : PD_UNSYMBOLIZED_RUN;
	return pd_parse_hex(from, &ret->from) &&
	       pd_parse_hex(pd_bytes_skip(to, ret->kind == PD_UNSYMBOLIZED_BRANCH), &ret->to) &&
	       pd_parse_decimal(count, &ret->count);
}

bool pd_is_unsymbolized_line(struct pd_bytes line)
{
	struct pd_unsymbolized_line unused;
	return (pd_bytes_starts(line, "[") && line.data[line.size - 1] == ']') ||
	       parse_counted(line, &unused);
}

bool pd_is_counted_address(struct pd_bytes line)
{
	struct pd_bytes address, count;
	uint64_t unused;
	return pd_bytes_cut(line, ":", &address, &count) && pd_parse_hex(address, &unused) &&
	       pd_parse_decimal(count, &unused);
}

static void expect(struct pd_unsymbolized_reader *reader, bool holds, uint64_t line_number)
{
	if (!holds && !reader->first_fault)
		reader->first_fault = line_number;
}

static bool is_complete(const struct pd_unsymbolized_reader *reader)
{
	return !reader->expected && (reader->lists > 1 || (!reader->lists && !reader->has_context));
}

static struct pd_error *add(struct pd_recording *recording, struct pd_unsymbolized_line line)
{
	return pd_vec_push(&recording->unsymbolized, line) ? NULL : pd_no_memory();
}

static struct pd_error *take_context(struct pd_recording *recording, struct pd_bytes line)
{
	struct pd_bytes calls = pd_bytes_skip(pd_bytes_head(line, line.size - 1), 1);
	PD_TRY(add(recording,
		   (struct pd_unsymbolized_line){ .kind = PD_UNSYMBOLIZED_EMPTY_CONTEXT }));
	for (struct pd_bytes word; (word = pd_bytes_word(&calls)).size;) {
		struct pd_unsymbolized_line call = { .kind = PD_UNSYMBOLIZED_CALL };
		if (pd_bytes_starts(word, "0x") && pd_parse_hex(word, &call.from))
			PD_TRY(add(recording, call));
		else if (!pd_bytes_is(word, "@"))
			recording->has_named_contexts = true;
	}
	return NULL;
}

struct pd_error *pd_unsymbolized_take(struct pd_unsymbolized_reader *reader,
				      struct pd_recording *recording, struct pd_bytes line,
				      uint64_t line_number)
{
	if (pd_bytes_starts(line, "[")) {
		expect(reader, is_complete(reader), line_number);
		*reader = (struct pd_unsymbolized_reader){ .has_context = true,
							   .first_fault = reader->first_fault };
		return take_context(recording, line);
	}
	struct pd_unsymbolized_line parsed;
	const bool is_address = !parse_counted(line, &parsed);
	const bool is_run = !is_address && parsed.kind == PD_UNSYMBOLIZED_RUN;
	/* Where texts were joined, a list of runs may follow an empty list of branches. */
	if (is_run && reader->lists > 2)
		reader->lists = 1;
	expect(reader, reader->expected && (reader->lists == 1) == is_run, line_number);
	reader->expected -= reader->expected != 0;
	reader->has_branches |= !is_address && !is_run;
	return is_address ? NULL : add(recording, parsed);
}

void pd_unsymbolized_take_count(struct pd_unsymbolized_reader *reader, uint64_t count,
				uint64_t line_number)
{
	expect(reader, !reader->expected, line_number);
	reader->expected = count;
	reader->lists = reader->has_branches ? 1 : reader->lists + 1;
	reader->has_branches = false;
}

struct pd_error *pd_unsymbolized_finish(const struct pd_unsymbolized_reader *reader,
					const struct pd_recording *recording, uint64_t line_number)
{
	if (!reader->first_fault && is_complete(reader))
		return NULL;
	const char *fault =
		reader->first_fault
			? "the ranges or branches are not as many as their count says, so lines are missing or were added"
		: reader->expected
			? "the file is cut short: it ends before as many lines as its last count says"
			: "the file is cut short: it ends before its count of branches";
	line_number = reader->first_fault ? reader->first_fault : line_number;
	if (!recording->allows_partial)
		return pd_error_create(PD_ERROR_MALFORMED,
				       "%s:%" PRIu64 ": %s; " PD_USE_WHAT_IS_LEFT, recording->path,
				       line_number, fault);
	pd_warn(recording->remarks, "%s:%" PRIu64 ": %s; using the lines that are there",
		recording->path, line_number, fault);
	return NULL;
}
