#include "report/summary.h"

#include <stdio.h>

#include "report/output/figures.h"
#include "report/output/row.h"
#include "report/output/table.h"

/* One fact about the file. */
struct fact {
	const char *key;   /* its name for programs, or NULL if they do not get it */
	const char *label; /* its name for people, or NULL if they do not get it */
	uint64_t count;
	const char *word; /* if set, the value in place of `count` */
	const char *unit; /* for people; may be NULL */
};

/* A fact is a line of a table for people, a row in tsv, and a field of the one row in JSON. */
struct summary_report {
	const struct pd_out *out;
	struct pd_table table;
	struct pd_row json;
};

static void add_value(struct pd_row *row, const struct fact *fact)
{
	if (fact->word)
		pd_field_string(row, fact->key, fact->word);
	else
		pd_field_number(row, fact->key, fact->count);
}

static void put_line(const struct pd_out *cells, const struct fact *fact)
{
	const bool is_section = fact->label[0] == '.';
	if (is_section)
		pd_put_styled(cells, PD_BOLD, fact->label);
	else
		pd_put(cells->sink, fact->label);
	const struct pd_figure count = pd_grouped(fact->count);
	pd_say(cells, "\t%s\t", fact->word ? fact->word : count.text);
	if (fact->unit)
		pd_put_styled(cells, PD_FAINT, fact->unit);
	pd_say(cells, "\n");
}

static void put_fact(struct summary_report *report, const struct fact *fact)
{
	if (pd_is_for_people(report->out)) {
		if (fact->label)
			put_line(pd_table_row(&report->table), fact);
	} else if (fact->key && report->out->format == PD_JSON) {
		add_value(&report->json, fact);
	} else if (fact->key) {
		struct pd_row row = pd_row_begin(report->out, "summary");
		pd_field_string(&row, "key", fact->key);
		add_value(&row, fact);
		pd_field_file(&row);
		pd_row_end(&row);
	}
}

static void put_count(struct summary_report *report, const char *key, const char *label,
		      uint64_t count)
{
	put_fact(report, &(struct fact){ .key = key, .label = label, .count = count });
}

static void put_section(struct summary_report *report, const char *key, const char *section,
			struct pd_section_size size, bool is_readable)
{
	if (size.is_present)
		put_fact(report,
			 &(struct fact){ key, section, size.bytes,
					 .unit = is_readable ? "bytes" : "bytes, damaged" });
	else
		put_fact(report, &(struct fact){ .label = section, .word = "absent" });
}

/* Counts the records with this placement by the reason why their address is unknown or unsure. */
static void put_reasons(struct summary_report *report, const struct pd_probe_totals *totals,
			enum pd_placement placement, const char *prefix)
{
	for (enum pd_reason reason = PD_NO_REASON; reason < PD_REASON_COUNT; reason++) {
		if (!totals->by_reason[reason] || pd_reason_placement(reason) != placement)
			continue;
		char key[64], label[64];
		snprintf(key, sizeof(key), "%s:%s", prefix, pd_reason_name(reason));
		snprintf(label, sizeof(label), "    %s", pd_reason_name(reason));
		put_count(report, key, label, totals->by_reason[reason]);
	}
}

static const char *encoding_of(const struct pd_probe_totals *totals)
{
	if (totals->relative)
		return totals->absolute ? "mixed" : "relative";
	return totals->absolute ? "absolute" : "none";
}

static void put_probes(struct summary_report *report, const struct pd_summary *summary)
{
	const struct pd_probe_totals *totals = &summary->totals;
	put_fact(report, &(struct fact){ "encoding", "  encoding", .word = encoding_of(totals) });
	put_count(report, "probes", "  probes", totals->probes);
	put_count(report, "blocks", "    blocks", totals->by_type[PD_BLOCK]);
	put_count(report, "direct_calls", "    direct calls", totals->by_type[PD_DIRECT_CALL]);
	put_count(report, "indirect_calls", "    indirect calls",
		  totals->by_type[PD_INDIRECT_CALL]);
	put_count(report, "records", "  records", totals->nodes);
	put_count(report, "top_level_records", "    top-level", summary->records);
	put_count(report, "deepest_inlining", "  deepest inlining", totals->depth);
	put_count(report, "deleted", "  deleted probes", totals->deleted);
	put_count(report, "unresolved", "  unresolved records", totals->unresolved);
	put_reasons(report, totals, PD_UNRESOLVED, "unresolved");
	put_count(report, "probes_without_address",
		  totals->unresolved ? "  unresolved probes" : NULL, totals->unresolved_probes);
	put_count(report, "guessed", totals->guessed ? "  guessed records" : NULL, totals->guessed);
	put_reasons(report, totals, PD_GUESS, "guessed");
}

void pd_render_summary(const struct pd_out *out, const struct pd_summary *summary)
{
	struct summary_report report = { .out = out,
					 .table = { .out = out, .align = "lrl" },
					 .json = pd_row_begin(out, "summary") };
	put_section(&report, "pseudo_probe_bytes", PD_PROBE_SECTION, summary->probe_size,
		    summary->has_probes);
	if (summary->has_probes)
		put_probes(&report, summary);
	put_section(&report, "pseudo_probe_desc_bytes", PD_DESC_SECTION, summary->desc_size,
		    summary->has_descriptors);
	if (summary->has_descriptors)
		put_count(&report, "descriptors", "  descriptors", summary->descriptors);
	put_section(&report, "llvm_stats_bytes", PD_STATS_SECTION, summary->stats_size,
		    summary->stats);
	if (summary->stats)
		put_count(&report, "stats_modules", "  modules", summary->stats->modules.count);
	pd_table_end(&report.table);
	if (out->format != PD_JSON)
		return;
	pd_field_build_id(&report.json);
	pd_row_end(&report.json);
}
