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

static void expect(struct pd_unsymbolized_reader *reader, bool holds, uint64_t line_number)
{
	if (!holds && !reader->first_fault)
		reader->first_fault = line_number;
}

static bool is_complete(const struct pd_unsymbolized_reader *reader)
{
	return !reader->expected && !reader->is_in_runs && !reader->has_open_context;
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
	struct pd_unsymbolized_line parsed;
	if (!parse_counted(line, &parsed)) {
		expect(reader, is_complete(reader), line_number);
		*reader = (struct pd_unsymbolized_reader){ .has_open_context = true,
							   .first_fault = reader->first_fault };
		return take_context(recording, line);
	}
	expect(reader,
	       reader->expected && reader->is_in_runs == (parsed.kind == PD_UNSYMBOLIZED_RUN),
	       line_number);
	reader->expected -= reader->expected != 0;
	return add(recording, parsed);
}

void pd_unsymbolized_take_count(struct pd_unsymbolized_reader *reader, uint64_t count,
				uint64_t line_number)
{
	expect(reader, !reader->expected, line_number);
	reader->expected = count;
	reader->is_in_runs = !reader->is_in_runs;
	reader->has_open_context = false;
}

void pd_unsymbolized_finish(const struct pd_unsymbolized_reader *reader,
			    const struct pd_recording *recording, uint64_t line_number)
{
	if (reader->first_fault)
		pd_warn(recording->reporter,
			"%s:%" PRIu64
			": the ranges or branches are not as many as their count says; lines are missing or were added",
			recording->path, reader->first_fault);
	else if (!is_complete(reader))
		pd_warn(recording->reporter,
			"%s:%" PRIu64
			": the file is cut short: it ends before %s; using the lines up to there",
			recording->path, line_number,
			reader->expected ? "as many lines as its last count says"
					 : "its count of branches");
}
