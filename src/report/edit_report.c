#include "report/edit_report.h"

#include <inttypes.h>

#include "probes/records/probe_set.h"
#include "report/row.h"

static const struct pd_layout stat_layout = { .kind = "stat-change" };
static const struct pd_layout edit_layout = { .kind = "edit" };
static const struct pd_layout account_layout = { .text = "{line}\n" };

static const struct pd_layout move_layout = {
	.kind = "probe-move",
	.text = "{old}{?offset}?+{offset}{/} -> {#new}{+},{/}{.}{/}{^new}deleted{/}  "
		"{function|guid}:{index:plain} {type}{#discriminator_lost} (discriminator lost){/}"
		"{#is_guess}  {:warning}[guess]{:plain}{/}\n",
};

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
	if (plan->index.size)
		pd_put_format(memory, "index of %zu bytes", plan->index.size);
	else if (plan->removes_index)
		pd_put(memory, "index removed");
	if (plan->index.size || plan->removes_index)
		end_line(memory);
	if (plan->rewrite.changes)
		pd_put_format(memory, "size: %zu -> %" PRIu64 " bytes",
			      plan->rewrite.elf->image.size, plan->rewrite.size);
	else
		pd_put(memory, "nothing changes");
	end_line(memory);
}

static void add_probes(struct pd_report *report, const struct pd_edit_plan *plan)
{
	const struct pd_relocation_counts *counts = &plan->relocated.counts;
	struct named_count fates[FATES];
	list_fates(counts, fates);
	pd_field_object(report, "probes");
	pd_field_number(report, "read", plan->relocation.probes->totals.probes);
	for (size_t i = 0; i < FATES; i++)
		pd_field_number(report, fates[i].key, fates[i].value);
	pd_field_number(report, "written", counts->written);
	pd_field_number(report, "dropped", counts->dropped);
	pd_field_number(report, "lost_discriminators", counts->lost_discriminators);
	pd_field_number(report, "outside_code", counts->outside_code);
	pd_field_number(report, "unused_rules", plan->edits->map ? plan->relocated.idle_rules : 0);
	pd_field_close(report);
}

static void add_edit(struct pd_report *report, const struct pd_edit_plan *plan)
{
	pd_vec_each(change, &plan->stats.changes) {
		pd_row_begin(report, &stat_layout);
		pd_field_text(report, "key", change->key);
		pd_field_number(report, "old", change->before);
		pd_field_known_if(report, change->existed);
		pd_field_number(report, "new", change->after);
		pd_field_known_if(report, change->exists);
		pd_row_end(report);
	}
	pd_row_begin(report, &edit_layout);
	pd_field_bool(report, "changed", plan->rewrite.changes);
	pd_field_number(report, "old_size", plan->rewrite.elf->image.size);
	pd_field_number(report, "new_size", plan->rewrite.size);
	pd_field_number(report, "removed_sections", plan->removed_sections);
	pd_field_number(report, "index_bytes", plan->index.size);
	pd_field_known_if(report, plan->index.size);
	if (plan->source)
		add_probes(report, plan);
	else
		pd_field_null(report, "probes");
	if (plan->transfer.is_bolt) {
		pd_field_object(report, "bolt");
		pd_field_number(report, "rewritten_functions", plan->transfer.rewritten);
		pd_field_number(report, "folded_functions", plan->transfer.folded);
		pd_field_close(report);
	} else {
		pd_field_null(report, "bolt");
	}
	pd_row_end(report);
}

void pd_render_edit(const struct pd_out *out, const struct pd_edit_plan *plan)
{
	PD_SCOPED(pd_report) report = { .out = out };
	add_edit(&report, plan);
	PD_SCOPED(pd_sink) lines = { 0 };
	pd_describe_edit(plan, &lines);
	if (lines.error)
		out->sink->error = lines.error;
	for (size_t at = 0; at < lines.size && !lines.error;) {
		const struct pd_bytes line = pd_bytes_of((const char *)lines.data + at);
		pd_row_begin(&report, &account_layout);
		pd_field_text(&report, "line", line);
		pd_row_end(&report);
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

static void add_move(struct pd_report *report, const struct pd_elf *elf, const struct move *move)
{
	const struct pd_probe *probe = move->probe;
	pd_row_begin(report, &move_layout);
	pd_field_address(report, "old", elf, probe->address);
	pd_field_known_if(report, probe->placement != PD_UNRESOLVED);
	pd_field_list(report, "new");
	for (uint32_t i = 0; i < move->count; i++)
		pd_field_address(report, NULL, elf, move->targets[i]);
	pd_field_close(report);
	pd_fields_function(report, move->guid, move->name);
	pd_field_number(report, "index", probe->index);
	pd_field_string(report, "type", pd_probe_type_name(probe->type));
	pd_field_bool(report, "discriminator_lost", move->loses_discriminator);
	pd_field_string(report, "placement", pd_placement_name(probe->placement));
	pd_row_hide_rest(report);
	if (probe->placement == PD_UNRESOLVED)
		pd_field_address(report, "offset", elf, probe->address);
	pd_field_bool(report, "is_guess", probe->placement == PD_GUESS);
	pd_row_end(report);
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
	PD_SCOPED(pd_report) report = { .out = out };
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
			add_move(&report, probes->elf, &move);
		}
	}
	return NULL;
}
