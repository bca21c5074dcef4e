/*
 * JSON is a part of YAML, so libyaml reads it, and gives each number as its digits, which keeps
 * sums beyond 64 bits exact. Only a series of objects is not YAML, so that is first made a list.
 */
#include "report/baseline_json.h"

#include "base/sink.h"
#include "pgo/yaml/walk.h"

enum field {
	KIND,
	PATH,
	NAME,
	KEY,
	SOURCE,
	NUMERATOR,
	DENOMINATOR,
	VALUE,
	MODULE,
	FIELDS
};

struct reader {
	struct pd_yaml yaml;
	struct pd_sink fields[FIELDS]; /* of the current object; empty if absent or null */
};

static void reader_deinit(struct reader *reader)
{
	pd_yaml_deinit(&reader->yaml);
	for (size_t i = 0; i < FIELDS; i++)
		pd_sink_deinit(&reader->fields[i]);
}

static struct pd_bytes field(const struct reader *reader, enum field field)
{
	return pd_sink_bytes(&reader->fields[field]);
}

static struct pd_bytes without_leading_space(struct pd_bytes text)
{
	while (text.size && text.data[0] && strchr(" \t\r\n", text.data[0]))
		text = pd_bytes_skip(text, 1);
	return text;
}

bool pd_looks_like_json(struct pd_bytes image)
{
	const struct pd_bytes text = without_leading_space(pd_yaml_without_mark(image));
	return pd_bytes_starts(text, "{") || pd_bytes_starts(text, "[");
}

/* No string of JSON spans lines, so a line that starts with a brace starts an object. */
static void make_list(struct pd_bytes text, struct pd_sink *list)
{
	if (pd_bytes_starts(without_leading_space(text), "[")) {
		pd_put_bytes(list, text);
		return;
	}
	pd_put_char(list, '[');
	bool has_object = false;
	for (struct pd_bytes line; text.size;) {
		pd_bytes_cut(text, "\n", &line, &text);
		pd_put(list, has_object && pd_bytes_starts(line, "{") ? "," : "");
		has_object |= pd_bytes_contains(line, "{");
		pd_put_bytes(list, line);
		pd_put_char(list, '\n');
	}
	pd_put_char(list, ']');
}

static void read_fields(struct reader *reader)
{
	static const char *const keys[] = { "kind",	 "file",	"name",	 "key",	   "source",
					    "numerator", "denominator", "value", "module", NULL };
	struct pd_yaml *yaml = &reader->yaml;
	struct pd_yaml_mapping mapping = { .what = "an object", .keys = keys, .required = 1 };
	for (size_t i = 0; i < FIELDS; i++)
		reader->fields[i].size = 0;
	for (int key; (key = pd_yaml_next_key(yaml, &mapping)) >= 0; pd_yaml_skip(yaml)) {
		if (!pd_yaml_at_null(yaml))
			pd_put_bytes(&reader->fields[key], pd_yaml_text(yaml));
		if (reader->fields[key].error)
			pd_yaml_fail_memory(yaml);
	}
}

/* False if the field is empty. */
static bool read_count(struct reader *reader, enum field which, pd_u128 *ret)
{
	const struct pd_bytes digits = field(reader, which);
	for (size_t i = 0; i < digits.size; i++) {
		const uint8_t digit = (uint8_t)(digits.data[i] - '0');
		if (digit > 9 || __builtin_mul_overflow(*ret, 10, ret) ||
		    __builtin_add_overflow(*ret, digit, ret))
			pd_yaml_fail(&reader->yaml, reader->yaml.event.start_mark,
				     "%.*s, in the object before, is not a count",
				     PD_BYTES_ARG(digits));
	}
	return digits.size;
}

static struct pd_error *add_object(struct reader *reader, struct pd_baseline *baseline)
{
	if (pd_bytes_is(field(reader, KIND), "passed-over"))
		return pd_baseline_add_passed_over(baseline, field(reader, PATH));
	const bool is_ratio = pd_bytes_is(field(reader, KIND), "ratio");
	if (!(is_ratio || pd_bytes_is(field(reader, KIND), "stat")) || field(reader, MODULE).size)
		return NULL;
	struct pd_measure measure = {
		.name = field(reader, is_ratio ? NAME : KEY),
		.is_from_profile = pd_bytes_is(field(reader, SOURCE), "profile"),
	};
	/* Without its source, a ratio of a profile could not be told from that of the stats. */
	if (is_ratio && !field(reader, SOURCE).size)
		pd_yaml_fail(&reader->yaml, reader->yaml.event.start_mark,
			     "the ratio before this has no source, as if from probedump 1");
	struct pd_ratio *value = &measure.value;
	value->has_numerator = read_count(reader, is_ratio ? NUMERATOR : VALUE, &value->numerator);
	value->has_denominator = read_count(reader, DENOMINATOR, &value->denominator);
	if (!value->has_numerator || (is_ratio && !value->denominator))
		value->unknown = PD_UNKNOWN_IN_BASELINE;
	return pd_baseline_add(baseline, field(reader, PATH), measure);
}

struct pd_error *pd_baseline_read(const char *path, struct pd_bytes image, struct pd_baseline *ret)
{
	PD_SCOPED(pd_sink) list = { 0 };
	make_list(pd_yaml_without_mark(image), &list);
	if (list.error)
		return pd_no_memory();
	PD_SCOPED(reader) reader = { 0 };
	pd_yaml_init(&reader.yaml, path, pd_sink_bytes(&list));
	reader.yaml.language = "JSON";
	pd_yaml_advance(&reader.yaml);
	pd_yaml_each_item(&reader.yaml, "the report") {
		read_fields(&reader);
		if (!reader.yaml.error)
			PD_TRY(add_object(&reader, ret));
	}
	pd_yaml_advance(&reader.yaml);
	if (pd_error_is_no_memory(reader.yaml.error))
		return pd_no_memory();
	if (reader.yaml.error)
		return pd_error_create(PD_ERROR_MALFORMED,
				       "%s; write the baseline again with --format=json",
				       pd_error_message(reader.yaml.error));
	if (!ret->has_measures)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: it has no ratios or sums to compare with; write the baseline with --stats or --check-profile, without --per-module, and of a build for which that report knows a ratio",
			path);
	return pd_baseline_finish(ret);
}
