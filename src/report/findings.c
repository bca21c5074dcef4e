#include "report/findings.h"

#include "report/output/figures.h"
#include "report/output/row.h"

static const char *severity_of(enum pd_finding_kind kind)
{
	return pd_finding_is_error(kind) ? "error" : "warning";
}

static void put_example(const struct pd_out *out, const struct pd_elf *elf,
			const struct pd_descriptors *names, const struct pd_example *example)
{
	if (example->has_address) {
		pd_put_styled_address(out, elf, example->address);
		pd_say(out, ", ");
	}
	if (example->index)
		pd_say(out, "probe %u of ", example->index);
	if (example->text.size)
		pd_put_text(out, example->text);
	else
		pd_put_function(out, example->guid, pd_name_of(names, example->guid));
}

/* Starts one of the lines under a finding. */
static void begin_detail(const struct pd_out *out, const char *label)
{
	pd_say(out, "\n  ");
	pd_begin_item(out);
	pd_say(out, "%-7s ", label);
}

static void put_finding(const struct pd_out *out, const struct pd_elf *elf,
			const struct pd_descriptors *names, enum pd_finding_kind kind,
			const struct pd_findings *findings)
{
	const struct pd_finding *finding = &findings->by_kind[kind];
	const struct pd_finding_text text = pd_finding_text(findings, kind);
	const bool is_text = out->format == PD_TEXT;
	pd_begin_item(out);
	pd_say(out, "%s%s" PD_PLAIN ": " PD_BOLD "%s" PD_PLAIN ": %s",
	       pd_finding_is_error(kind) ? PD_BAD : PD_WARNING, severity_of(kind), text.name,
	       pd_counted(finding->count, text.unit).text);
	for (size_t i = 0; i < PD_MIN(finding->count, PD_MAX_EXAMPLES); i++) {
		if (i && !is_text)
			pd_say(out, "; ");
		else
			begin_detail(out, i ? "" : "where:");
		put_example(out, elf, names, &finding->examples[i]);
	}
	begin_detail(out, "cause:");
	pd_say(out, "%s", text.cause);
	begin_detail(out, "remedy:");
	pd_say(out, "%s\n%s", text.remedy, is_text ? "\n" : "");
}

static void put_finding_row(const struct pd_out *out, const struct pd_elf *elf,
			    const struct pd_descriptors *names, enum pd_finding_kind kind,
			    const struct pd_findings *findings)
{
	const struct pd_finding *finding = &findings->by_kind[kind];
	const struct pd_finding_text text = pd_finding_text(findings, kind);
	struct pd_row row = pd_row_begin(out, "finding");
	pd_field_string(&row, "name", text.name);
	pd_field_string(&row, "severity", severity_of(kind));
	pd_field_number(&row, "count", finding->count);
	pd_field_string(&row, "cause", text.cause);
	pd_field_string(&row, "remedy", text.remedy);
	pd_field_begin_list(&row, "examples");
	for (size_t i = 0; i < PD_MIN(finding->count, PD_MAX_EXAMPLES); i++) {
		const struct pd_example *example = &finding->examples[i];
		pd_field_begin_object(&row, NULL);
		if (example->text.size)
			pd_field_text(&row, "text", example->text);
		else
			pd_fields_function(&row, example->guid, pd_name_of(names, example->guid));
		if (example->index)
			pd_field_number(&row, "index", example->index);
		if (example->has_address)
			pd_field_address(&row, "address", elf, example->address);
		pd_field_end_object(&row);
	}
	pd_field_end_list(&row);
	pd_row_end(&row);
}

static void put_verdict(const struct pd_out *out, const struct pd_findings *findings)
{
	const uint32_t errors = pd_findings_count(findings, true);
	pd_put_mark(out, !errors);
	pd_say(out, "%s" PD_PLAIN ": %s, %s, %s\n", errors ? PD_BAD "failed" : PD_GOOD "passed",
	       pd_counted(errors, "error").text,
	       pd_counted(pd_findings_count(findings, false), "warning").text,
	       pd_counted(findings->probes, "probe").text);
}

static void put_verdict_row(const struct pd_out *out, const struct pd_findings *findings)
{
	const uint32_t errors = pd_findings_count(findings, true);
	struct pd_row row = pd_row_begin(out, "verification");
	pd_field_bool(&row, "passed", !errors);
	pd_field_number(&row, "errors", errors);
	pd_field_number(&row, "warnings", pd_findings_count(findings, false));
	pd_field_number(&row, "probes", findings->probes);
	pd_field_build_id(&row);
	pd_row_end(&row);
}

void pd_render_findings(const struct pd_out *out, const struct pd_elf *elf,
			const struct pd_descriptors *names, const struct pd_findings *findings)
{
	const bool is_text = pd_is_for_people(out);
	/*
	 * The result goes where it is seen first: at the start of a web page, and at the end on a
	 * terminal.
	 */
	if (out->format == PD_MARKDOWN)
		put_verdict(out, findings);
	for (enum pd_finding_kind kind = 0; kind < PD_FINDING_KINDS; kind++) {
		if (findings->by_kind[kind].count)
			(is_text ? put_finding : put_finding_row)(out, elf, names, kind, findings);
	}
	if (out->format != PD_MARKDOWN)
		(is_text ? put_verdict : put_verdict_row)(out, findings);
}
