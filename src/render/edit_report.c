#include "render/edit_report.h"

#include <inttypes.h>

#include "probes/probe_set.h"
#include "render/function.h"

static void end_line(struct pd_sink *sink)
{
	pd_put_char(sink, '\0');
}

static void describe_stat(const struct pd_stat_change *change, struct pd_sink *sink)
{
	pd_put_format(sink, "%.*s: ", PD_BYTES_ARG(change->key));
	if (change->existed)
		pd_put_decimal128(sink, change->before);
	else
		pd_put(sink, "absent");
	pd_put(sink, " -> ");
	if (change->exists)
		pd_put_decimal128(sink, change->after);
	else
		pd_put(sink, "absent");
	end_line(sink);
}

static void describe_transfer(const struct pd_edit_plan *plan, struct pd_sink *sink)
{
	const struct pd_transfer *transfer = &plan->transfer;
	pd_put_format(sink, "probes from %s", pd_binary_elf(plan->source)->path);
	if (transfer->is_bolt)
		pd_put_format(sink,
			      ", through BOLT's note: %" PRIu64 " function%s rewritten, %" PRIu64
			      " folded",
			      transfer->rewritten, pd_plural(transfer->rewritten),
			      transfer->folded);
	else
		pd_put(sink, ", which has the same code");
	if (plan->restores_stats)
		pd_put(sink, "; " PD_STATS_SECTION " restored too");
	end_line(sink);
}

struct named_count {
	const char *key, *words;
	uint64_t value;
};

#define FATES 6
static void list_fates(const struct pd_relocation_counts *counts, struct named_count ret[FATES])
{
	const struct named_count fates[FATES] = {
		{ "moved", "moved", counts->moved },
		{ "copied", "copied", counts->copied },
		{ "deleted", "deleted", counts->deleted },
		{ "unplaced", "deleted for want of an address", counts->unplaced },
		{ "already_deleted", "deleted earlier", counts->already_deleted },
		{ "kept", "left where they were", counts->kept },
	};
	memcpy(ret, fates, sizeof(fates));
}

static void describe_probes(const struct pd_edit_plan *plan, struct pd_sink *sink)
{
	const struct pd_relocation_counts *counts = &plan->relocated.counts;
	const uint64_t total = plan->relocation.probes->totals.probes;
	struct named_count fates[FATES];
	list_fates(counts, fates);
	pd_put_format(sink, "%" PRIu64 " probe%s", total, pd_plural(total));
	const char *separator = ": ";
	for (size_t i = 0; i < FATES; i++) {
		if (!fates[i].value)
			continue;
		pd_put_format(sink, "%s%" PRIu64 " %s", separator, fates[i].value, fates[i].words);
		separator = ", ";
	}
	if (counts->dropped)
		pd_put_format(sink, "; %" PRIu64 " dropped from the section", counts->dropped);
	if (plan->edits->pin || plan->edits->repair)
		pd_put(sink, "; pinned to absolute addresses");
	end_line(sink);
	if (!plan->edits->repair || plan->edits->original)
		return;
	if (counts->lost_discriminators)
		pd_put_format(sink,
			      "repaired: BOLT lost the discriminator%s of %" PRIu64
			      " probe%s, now stored without one",
			      pd_plural(counts->lost_discriminators), counts->lost_discriminators,
			      pd_plural(counts->lost_discriminators));
	else
		pd_put(sink, "the section decodes as it is, so no discriminator was lost");
	end_line(sink);
}

void pd_describe_edit(const struct pd_edit_plan *plan, struct pd_sink *memory)
{
	pd_vec_each(change, &plan->stats.changes)
		describe_stat(change, memory);
	if (plan->edits->stats && plan->edits->stats->merge) {
		pd_put_format(memory, "stats merged: %zu pair%s -> %zu", plan->stats.pairs_before,
			      pd_plural(plan->stats.pairs_before), plan->stats.pairs_after);
		end_line(memory);
	}
	if (plan->edits->original)
		describe_transfer(plan, memory);
	if (plan->source)
		describe_probes(plan, memory);
	if (plan->edits->remove_probes) {
		pd_put_format(memory, "%" PRIu64 " probe section%s removed, of %" PRIu64 " bytes",
			      plan->removed_sections, pd_plural(plan->removed_sections),
			      plan->removed_bytes);
		end_line(memory);
	}
	if (plan->rewrite.changes)
		pd_put_format(memory, "size: %zu -> %" PRIu64 " bytes",
			      plan->rewrite.elf->image.size, plan->rewrite.size);
	else
		pd_put(memory, "nothing changes");
	end_line(memory);
}

static void json_probes(struct pd_json *json, const struct pd_edit_plan *plan)
{
	const struct pd_relocation_counts *counts = &plan->relocated.counts;
	struct named_count fates[FATES];
	list_fates(counts, fates);
	pd_json_open(json, "probes", '{');
	pd_json_number(json, "read", plan->relocation.probes->totals.probes);
	for (size_t i = 0; i < FATES; i++)
		pd_json_number(json, fates[i].key, fates[i].value);
	pd_json_number(json, "written", counts->written);
	pd_json_number(json, "dropped", counts->dropped);
	pd_json_number(json, "lost_discriminators", counts->lost_discriminators);
	pd_json_number(json, "outside_code", counts->outside_code);
	pd_json_number(json, "unused_rules", plan->edits->map ? plan->relocated.idle_rules : 0);
	pd_json_close(json, '}');
}

static void json_edit(const struct pd_out *out, const struct pd_edit_plan *plan)
{
	pd_vec_each(change, &plan->stats.changes) {
		struct pd_json json = pd_json_begin(out, "stat-change");
		pd_json_text(&json, "key", change->key);
		pd_json_number_or_null(&json, "old", change->existed, change->before);
		pd_json_number_or_null(&json, "new", change->exists, change->after);
		pd_json_end(&json);
	}
	struct pd_json json = pd_json_begin(out, "edit");
	pd_json_bool(&json, "changed", plan->rewrite.changes);
	pd_json_number(&json, "old_size", plan->rewrite.elf->image.size);
	pd_json_number(&json, "new_size", plan->rewrite.size);
	pd_json_number(&json, "removed_sections", plan->removed_sections);
	if (plan->source)
		json_probes(&json, plan);
	else
		pd_json_null(&json, "probes");
	if (plan->transfer.is_bolt) {
		pd_json_open(&json, "bolt", '{');
		pd_json_number(&json, "rewritten_functions", plan->transfer.rewritten);
		pd_json_number(&json, "folded_functions", plan->transfer.folded);
		pd_json_close(&json, '}');
	} else {
		pd_json_null(&json, "bolt");
	}
	pd_json_end(&json);
}

void pd_render_edit(const struct pd_out *out, const struct pd_edit_plan *plan)
{
	if (out->format == PD_JSON) {
		json_edit(out, plan);
		return;
	}
	PD_SCOPED(pd_sink) lines = { 0 };
	pd_describe_edit(plan, &lines);
	if (lines.error)
		out->sink->error = lines.error;
	for (size_t at = 0; at < lines.size && !lines.error;) {
		const struct pd_bytes line = pd_bytes_of((const char *)lines.data + at);
		pd_put_text(out, line);
		pd_put_char(out->sink, '\n');
		at += line.size + 1;
	}
}

struct move {
	const struct pd_probe *probe;
	uint64_t guid;
	struct pd_bytes name; /* may be empty */
	const uint64_t *targets;
	uint32_t count;
	bool loses_discriminator;
};

static void text_move(const struct pd_out *out, const struct move *move)
{
	const struct pd_probe *probe = move->probe;
	pd_put_style(out, PD_ADDRESS);
	if (probe->placement == PD_UNRESOLVED)
		pd_put(out->sink, "?+");
	pd_put_hex(out->sink, probe->address);
	pd_put(out->sink, move->count ? " -> " : " -> deleted");
	for (uint32_t i = 0; i < move->count; i++) {
		pd_put(out->sink, i ? "," : "");
		pd_put_hex(out->sink, move->targets[i]);
	}
	pd_put_style(out, PD_PLAIN);
	pd_put(out->sink, "  ");
	pd_put_name_or_guid(out, move->name, move->guid);
	pd_put_char(out->sink, ':');
	pd_put_decimal(out->sink, probe->index);
	pd_put_char(out->sink, ' ');
	pd_put(out->sink, pd_probe_type_name(probe->type));
	pd_put(out->sink, move->loses_discriminator ? " (discriminator lost)\n" : "\n");
}

static void json_move(const struct pd_out *out, const struct pd_elf *elf, const struct move *move)
{
	struct pd_json json = pd_json_begin(out, "probe-move");
	if (move->probe->placement == PD_UNRESOLVED)
		pd_json_null(&json, "old");
	else
		pd_json_address(&json, "old", elf, move->probe->address);
	pd_json_open(&json, "new", '[');
	for (uint32_t i = 0; i < move->count; i++)
		pd_json_address(&json, NULL, elf, move->targets[i]);
	pd_json_close(&json, ']');
	pd_json_guid_and_name(&json, move->name, move->guid);
	pd_json_number(&json, "index", move->probe->index);
	pd_json_string(&json, "type", pd_probe_type_name(move->probe->type));
	pd_json_bool(&json, "discriminator_lost", move->loses_discriminator);
	pd_json_end(&json);
}

static bool is_change(const struct pd_edit_plan *plan, const struct move *move)
{
	if (plan->edits->original || move->loses_discriminator)
		return true;
	if (move->probe->placement == PD_DELETED)
		return plan->edits->drop_deleted;
	return move->count != 1 || move->targets[0] != move->probe->address;
}

struct pd_error *pd_render_moves(const struct pd_out *out, const struct pd_edit_plan *plan)
{
	if (!plan->source)
		return NULL;
	const struct pd_probes *probes = plan->relocation.probes;
	const struct pd_descriptors *names = pd_binary_names(plan->source);
	PD_SCOPED(pd_probe_set) set = { 0 };
	for (size_t record = 0; record < probes->records.count && !out->sink->error; record++) {
		pd_probe_set_clear(&set);
		PD_TRY(pd_probe_set_decode(&set, probes, record));
		pd_vec_each(probe, &set.probes) {
			uint64_t targets[PD_MAX_COPIES];
			struct move move = {
				.probe = probe,
				.guid = set.nodes.items[probe->node].guid,
				.targets = targets,
				.count = pd_relocation_targets(&plan->relocation, record, probe,
							       targets),
				.loses_discriminator = probes->dialect != PD_DIALECT_LLVM &&
						       (probe->attributes & PD_FLAG_DISCRIMINATOR),
			};
			if (!is_change(plan, &move))
				continue;
			move.name = pd_name_of(names, move.guid);
			if (out->format == PD_JSON)
				json_move(out, probes->elf, &move);
			else
				text_move(out, &move);
		}
	}
	return NULL;
}
