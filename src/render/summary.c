#include "render/summary.h"

#include "render/json.h"
#include "render/table.h"

/* The same facts go to a table, to tsv rows or to the fields of one JSON object. */
struct facts {
	const struct pd_out *out;
	struct pd_table table;
	struct pd_json json;
};

static void facts_deinit(struct facts *facts)
{
	pd_table_deinit(&facts->table);
}

/* A NULL `label` leaves the fact out of the text. */
static void add_count(struct facts *facts, const char *name, const char *label, uint64_t count,
		      const char *unit)
{
	if (facts->out->format == PD_JSON) {
		pd_json_number(&facts->json, name, count);
	} else if (facts->out->format == PD_TSV) {
		pd_put_format(facts->out->sink, "%s\t", name);
		pd_put_decimal(facts->out->sink, count);
		pd_tsv_end(facts->out);
	} else if (label) {
		pd_table_format(&facts->table, label[0] == '.' ? PD_BOLD : PD_PLAIN, "%s", label);
		pd_table_count(&facts->table, PD_PLAIN, count);
		pd_table_format(&facts->table, PD_FAINT, "%s", unit);
	}
}

static void add_word(struct facts *facts, const char *name, const char *label, const char *word)
{
	if (facts->out->format == PD_TEXT) {
		pd_table_format(&facts->table, label[0] == '.' ? PD_BOLD : PD_PLAIN, "%s", label);
		pd_table_format(&facts->table, PD_PLAIN, "%s", word);
		pd_table_cell(&facts->table, PD_PLAIN);
	} else if (name && facts->out->format == PD_JSON) {
		pd_json_string(&facts->json, name, word);
	} else if (name) {
		pd_put_format(facts->out->sink, "%s\t%s", name, word);
		pd_tsv_end(facts->out);
	}
}

static void add_section(struct facts *facts, const char *name, const char *section,
			struct pd_section_size size, bool is_readable)
{
	if (size.is_present)
		add_count(facts, name, section, size.bytes,
			  is_readable ? "bytes" : "bytes, damaged");
	else
		add_word(facts, NULL, section, "absent");
}

static void add_causes(struct facts *facts, const struct pd_probe_totals *totals,
		       enum pd_placement placement, const char *name)
{
	for (enum pd_doubt doubt = PD_NO_DOUBT; doubt < PD_DOUBT_COUNT; doubt++) {
		if (!totals->by_doubt[doubt] || pd_doubt_placement(doubt) != placement)
			continue;
		char key[64], label[64];
		stpcpy(stpcpy(stpcpy(key, name), ":"), pd_doubt_name(doubt));
		stpcpy(stpcpy(label, "    "), pd_doubt_name(doubt));
		add_count(facts, key, label, totals->by_doubt[doubt], "");
	}
}

static void add_probes(struct facts *facts, const struct pd_probes *probes)
{
	const struct pd_probe_totals *totals = &probes->totals;
	add_word(facts, "encoding", "  encoding",
		 totals->relative && totals->absolute ? "mixed"
		 : totals->relative		      ? "relative"
		 : totals->absolute		      ? "absolute"
						      : "none");
	add_count(facts, "probes", "  probes", totals->probes, "");
	add_count(facts, "blocks", "    blocks", totals->by_type[PD_BLOCK], "");
	add_count(facts, "direct_calls", "    direct calls", totals->by_type[PD_DIRECT_CALL], "");
	add_count(facts, "indirect_calls", "    indirect calls", totals->by_type[PD_INDIRECT_CALL],
		  "");
	add_count(facts, "records", "  records", totals->nodes, "");
	add_count(facts, "top_level_records", "    top-level", probes->records.count, "");
	add_count(facts, "deepest_inlining", "  deepest inlining", totals->depth, "");
	add_count(facts, "deleted", "  deleted probes", totals->deleted, "");
	add_count(facts, "unresolved", "  unresolved records", totals->unresolved, "");
	add_causes(facts, totals, PD_UNRESOLVED, "unresolved");
	add_count(facts, "probes_without_address",
		  totals->unresolved ? "  unresolved probes" : NULL, totals->unresolved_probes, "");
	add_count(facts, "guessed", totals->guessed ? "  guessed records" : NULL, totals->guessed,
		  "");
	add_causes(facts, totals, PD_GUESS, "guessed");
}

void pd_render_summary(const struct pd_out *out, const struct pd_summary *summary)
{
	PD_SCOPED(facts) facts = { .out = out, .table = pd_table_make(out, "lrl") };
	if (out->format == PD_JSON)
		facts.json = pd_json_begin(out, "summary");

	add_section(&facts, "pseudo_probe_bytes", PD_PROBE_SECTION, summary->probe_size,
		    summary->probes);
	if (summary->probes)
		add_probes(&facts, summary->probes);
	add_section(&facts, "pseudo_probe_desc_bytes", PD_DESC_SECTION, summary->desc_size,
		    summary->names);
	if (summary->names)
		add_count(&facts, "descriptors", "  descriptors", summary->names->list.count, "");
	add_section(&facts, "llvm_stats_bytes", PD_STATS_SECTION, summary->stats_size,
		    summary->stats);
	if (summary->stats)
		add_count(&facts, "stats_modules", "  modules", summary->stats->modules.count, "");

	if (out->format == PD_JSON)
		pd_json_end(&facts.json);
	else if (out->format == PD_TEXT)
		pd_table_put(&facts.table, out, 0);
}
