#include "render/findings.h"

#include "render/function.h"
#include "render/table.h"

struct report {
	const struct pd_out *out;
	const struct pd_elf *elf;
	const struct pd_descriptors *names;
};

static const char *severity_of(enum pd_finding_kind kind)
{
	return pd_finding_is_error(kind) ? "error" : "warning";
}

static void put_json(const struct report *report, enum pd_finding_kind kind,
		     const struct pd_finding *finding)
{
	const struct pd_finding_text *text = pd_finding_text(kind);
	struct pd_json json = pd_json_begin(report->out, "finding");
	pd_json_string(&json, "name", text->name);
	pd_json_string(&json, "severity", severity_of(kind));
	pd_json_number(&json, "count", finding->count);
	pd_json_string(&json, "cause", text->cause);
	pd_json_string(&json, "remedy", text->remedy);
	pd_json_open(&json, "examples", '[');
	for (size_t i = 0; i < PD_MIN(finding->count, PD_MOST_EXAMPLES); i++) {
		const struct pd_example *example = &finding->examples[i];
		pd_json_open(&json, NULL, '{');
		if (example->text.size)
			pd_json_text(&json, "text", example->text);
		else
			pd_json_guid_and_name(&json, pd_name_of(report->names, example->guid),
					      example->guid);
		if (example->index)
			pd_json_number(&json, "index", example->index);
		if (example->has_address)
			pd_json_address(&json, "address", report->elf, example->address);
		pd_json_close(&json, '}');
	}
	pd_json_close(&json, ']');
	pd_json_end(&json);
}

static void put_example(const struct report *report, const struct pd_example *example)
{
	const struct pd_out *out = report->out;
	if (example->has_address) {
		pd_put_address(out, report->elf, example->address);
		pd_put(out->sink, ", ");
	}
	if (example->index)
		pd_put_format(out->sink, "probe %u of ", example->index);
	if (example->text.size)
		pd_put_text(out, example->text);
	else
		pd_put_name_or_guid(out, pd_name_of(report->names, example->guid), example->guid);
}

static void put_text(const struct report *report, enum pd_finding_kind kind,
		     const struct pd_finding *finding)
{
	const struct pd_out *out = report->out;
	const struct pd_finding_text *text = pd_finding_text(kind);
	pd_put_styled(out, pd_finding_is_error(kind) ? PD_BAD : PD_WARNING, severity_of(kind));
	pd_put(out->sink, ": ");
	pd_put_styled(out, PD_BOLD, text->name);
	pd_put(out->sink, ": ");
	pd_put_grouped(out->sink, finding->count);
	pd_put_format(out->sink, " %s%s\n", text->unit, pd_plural(finding->count));
	for (size_t i = 0; i < PD_MIN(finding->count, PD_MOST_EXAMPLES); i++) {
		pd_put(out->sink, i ? "          " : "  where:  ");
		put_example(report, &finding->examples[i]);
		pd_put_char(out->sink, '\n');
	}
	pd_put_format(out->sink, "  cause:  %s\n  remedy: %s\n\n", text->cause, text->remedy);
}

void pd_render_findings(const struct pd_out *out, const struct pd_elf *elf,
			const struct pd_descriptors *names, const struct pd_findings *findings)
{
	const struct report report = { out, elf, names };
	for (enum pd_finding_kind kind = 0; kind < PD_FINDING_KINDS; kind++) {
		if (findings->by_kind[kind].count)
			(out->format == PD_JSON ? put_json : put_text)(&report, kind,
								       &findings->by_kind[kind]);
	}
	const uint32_t errors = pd_findings_count(findings, true);
	const uint32_t warnings = pd_findings_count(findings, false);
	if (out->format == PD_JSON) {
		struct pd_json json = pd_json_begin(out, "verification");
		pd_json_bool(&json, "passed", !errors);
		pd_json_number(&json, "errors", errors);
		pd_json_number(&json, "warnings", warnings);
		pd_json_number(&json, "probes", findings->probes);
		pd_json_end(&json);
		return;
	}
	pd_put_styled(out, errors ? PD_BAD : PD_GOOD, errors ? "failed" : "passed");
	pd_put_format(out->sink, ": %u error%s, %u warning%s, ", errors, pd_plural(errors),
		      warnings, pd_plural(warnings));
	pd_put_grouped(out->sink, findings->probes);
	pd_put_format(out->sink, " probe%s\n", pd_plural(findings->probes));
}
