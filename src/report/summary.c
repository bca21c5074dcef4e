#include "report/summary.h"

#include <stdio.h>

#include "report/row.h"

static const struct pd_layout summary_layout = { .kind = "summary", .tsv_lists_fields = true };

static const struct pd_layout line_layout = {
	.text = "{label}\t{value}\t{?unit}{:faint}{unit}{:plain}{/}\n",
	.align = "lrl",
};

#define MAX_FACTS (32 + PD_REASON_COUNT)

/* The same facts are the lines of the text and the fields of one row. */
struct facts {
	struct fact {
		char name[64], label[64]; /* either may be empty, to leave the fact out */
		uint64_t count;
		const char *word; /* in place of the count */
		const char *unit;
	} items[MAX_FACTS];
	size_t count;
};

static struct fact *add(struct facts *facts, const char *name, const char *label, uint64_t count)
{
	struct fact *fact = &facts->items[facts->count++];
	*fact = (struct fact){ .count = count };
	snprintf(fact->name, sizeof(fact->name), "%s", name);
	snprintf(fact->label, sizeof(fact->label), "%s", label);
	return fact;
}

static void add_section(struct facts *facts, const char *name, const char *section,
			struct pd_section_size size, bool is_readable)
{
	if (size.is_present)
		add(facts, name, section, size.bytes)->unit =
			is_readable ? "bytes" : "bytes, damaged";
	else
		add(facts, "", section, 0)->word = "absent";
}

static void add_causes(struct facts *facts, const struct pd_probe_totals *totals,
		       enum pd_placement placement, const char *name)
{
	for (enum pd_reason reason = PD_NO_REASON; reason < PD_REASON_COUNT; reason++) {
		if (!totals->by_reason[reason] || pd_reason_placement(reason) != placement)
			continue;
		struct fact *fact = add(facts, "", "", totals->by_reason[reason]);
		snprintf(fact->name, sizeof(fact->name), "%s:%s", name, pd_reason_name(reason));
		snprintf(fact->label, sizeof(fact->label), "    %s", pd_reason_name(reason));
	}
}

static void add_probes(struct facts *facts, const struct pd_summary *summary)
{
	const struct pd_probe_totals *totals = &summary->totals;
	add(facts, "encoding", "  encoding", 0)->word = totals->relative && totals->absolute
								? "mixed"
							: totals->relative ? "relative"
							: totals->absolute ? "absolute"
									   : "none";
	add(facts, "probes", "  probes", totals->probes);
	add(facts, "blocks", "    blocks", totals->by_type[PD_BLOCK]);
	add(facts, "direct_calls", "    direct calls", totals->by_type[PD_DIRECT_CALL]);
	add(facts, "indirect_calls", "    indirect calls", totals->by_type[PD_INDIRECT_CALL]);
	add(facts, "records", "  records", totals->nodes);
	add(facts, "top_level_records", "    top-level", summary->records);
	add(facts, "deepest_inlining", "  deepest inlining", totals->depth);
	add(facts, "deleted", "  deleted probes", totals->deleted);
	add(facts, "unresolved", "  unresolved records", totals->unresolved);
	add_causes(facts, totals, PD_UNRESOLVED, "unresolved");
	add(facts, "probes_without_address", totals->unresolved ? "  unresolved probes" : "",
	    totals->unresolved_probes);
	add(facts, "guessed", totals->guessed ? "  guessed records" : "", totals->guessed);
	add_causes(facts, totals, PD_GUESS, "guessed");
}

static void list_facts(const struct pd_summary *summary, struct facts *facts)
{
	add_section(facts, "pseudo_probe_bytes", PD_PROBE_SECTION, summary->probe_size,
		    summary->has_probes);
	if (summary->has_probes)
		add_probes(facts, summary);
	add_section(facts, "pseudo_probe_desc_bytes", PD_DESC_SECTION, summary->desc_size,
		    summary->has_descriptors);
	if (summary->has_descriptors)
		add(facts, "descriptors", "  descriptors", summary->descriptors);
	add_section(facts, "llvm_stats_bytes", PD_STATS_SECTION, summary->stats_size,
		    summary->stats);
	if (summary->stats)
		add(facts, "stats_modules", "  modules", summary->stats->modules.count);
}

static void add_value(struct pd_report *report, const char *name, const struct fact *fact)
{
	if (fact->word)
		pd_field_string(report, name, fact->word);
	else
		pd_field_number(report, name, fact->count);
}

void pd_render_summary(const struct pd_out *out, const struct pd_summary *summary)
{
	struct facts facts = { .count = 0 };
	list_facts(summary, &facts);
	const struct fact *end = facts.items + facts.count;

	PD_SCOPED(pd_report) report = { .out = out };
	pd_row_begin(&report, &summary_layout);
	for (const struct fact *fact = facts.items; fact < end; fact++) {
		if (*fact->name)
			add_value(&report, fact->name, fact);
	}
	pd_row_end(&report);
	for (const struct fact *fact = facts.items; fact < end; fact++) {
		if (!*fact->label)
			continue;
		pd_row_begin(&report, &line_layout);
		pd_field_string(&report, "label", fact->label);
		pd_field_style(&report, *fact->label == '.' ? PD_BOLD : PD_PLAIN);
		add_value(&report, "value", fact);
		pd_field_string(&report, "unit", fact->unit);
		pd_row_end(&report);
	}
}
