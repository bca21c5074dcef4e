#include "report/edit.h"

#include <inttypes.h>

#include "report/output/row.h"

/* A key or a path may hold a newline, so the lines of the summary end in a NUL. */
static void end_line(struct pd_sink *sink)
{
	pd_put_char(sink, '\0');
}

static void describe_value(bool exists, pd_u128 sum, struct pd_bytes label, struct pd_sink *sink)
{
	if (label.size)
		pd_put_format(sink, "\"%.*s\"", PD_BYTES_ARG(label));
	else if (exists)
		pd_put_decimal128(sink, sum);
	else
		pd_put(sink, "absent");
}

static void describe_stat(const struct pd_stat_change *change, struct pd_sink *sink)
{
	pd_put_format(sink, "%.*s: ", PD_BYTES_ARG(change->key));
	describe_value(change->existed, change->before, change->old_label, sink);
	pd_put(sink, " -> ");
	describe_value(change->exists, change->after, change->new_label, sink);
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

static void describe_probes(const struct pd_edit_plan *plan, struct pd_sink *sink)
{
	const struct pd_relocation_counts *counts = &plan->relocated.counts;
	const uint64_t total = plan->relocation.probes->totals.probes;
	const struct {
		uint64_t count;
		const char *words;
	} outcomes[] = {
		{ counts->moved, "moved" },
		{ counts->copied, "copied" },
		{ counts->deleted, "deleted" },
		{ counts->unplaced, "deleted for want of an address" },
		{ counts->already_deleted, "deleted earlier" },
		{ counts->kept, "left where they were" },
	};
	pd_put_format(sink, "%" PRIu64 " probe%s", total, pd_plural(total));
	const char *separator = ": ";
	for (size_t i = 0; i < PD_COUNT(outcomes); i++) {
		if (!outcomes[i].count)
			continue;
		pd_put_format(sink, "%s%" PRIu64 " %s", separator, outcomes[i].count,
			      outcomes[i].words);
		separator = ", ";
	}
	if (counts->dropped)
		pd_put_format(sink, "; %" PRIu64 " dropped from the section", counts->dropped);
	if (plan->edits->map && plan->relocated.idle_rules)
		pd_put_format(sink, "; %" PRIu64 " rule%s no probe, the first on line %" PRIu64,
			      plan->relocated.idle_rules,
			      plan->relocated.idle_rules == 1 ? " matches" : "s match",
			      plan->relocated.first_idle_line);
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
	if (plan->stats.differs && plan->stats.dropped_repeats) {
		pd_put_format(memory, "stats: the second count of %zu module%s, by LTO, is dropped",
			      plan->stats.dropped_repeats, pd_plural(plan->stats.dropped_repeats));
		end_line(memory);
	}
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

static void add_probes(struct pd_row *row, const char *key, const struct pd_edit_plan *plan)
{
	const struct pd_relocation_counts *counts = &plan->relocated.counts;
	pd_field_begin_object(row, key);
	pd_field_number(row, "read", plan->relocation.probes->totals.probes);
	pd_field_number(row, "moved", counts->moved);
	pd_field_number(row, "copied", counts->copied);
	pd_field_number(row, "deleted", counts->deleted);
	pd_field_number(row, "unplaced", counts->unplaced);
	pd_field_number(row, "already_deleted", counts->already_deleted);
	pd_field_number(row, "kept", counts->kept);
	pd_field_number(row, "written", counts->written);
	pd_field_number(row, "dropped", counts->dropped);
	pd_field_number(row, "lost_discriminators", counts->lost_discriminators);
	pd_field_number(row, "outside_code", counts->outside_code);
	pd_field_number(row, "unused_rules", plan->edits->map ? plan->relocated.idle_rules : 0);
	pd_field_end_object(row);
}

static void add_bolt(struct pd_row *row, const char *key, const struct pd_transfer *transfer)
{
	pd_field_begin_object(row, key);
	pd_field_number(row, "rewritten_functions", transfer->rewritten);
	pd_field_number(row, "folded_functions", transfer->folded);
	pd_field_end_object(row);
}

static void add_value(struct pd_row *row, const char *key, bool exists, pd_u128 sum,
		      struct pd_bytes label)
{
	if (label.size)
		pd_field_text(row, key, label);
	else
		PD_FIELD_IF(exists, pd_field_number, row, key, sum);
}

static void put_rows(const struct pd_out *out, const struct pd_edit_plan *plan)
{
	pd_vec_each(change, &plan->stats.changes) {
		struct pd_row row = pd_row_begin(out, "stat-change");
		pd_field_text(&row, "key", change->key);
		add_value(&row, "old", change->existed, change->before, change->old_label);
		add_value(&row, "new", change->exists, change->after, change->new_label);
		pd_row_end(&row);
	}
	struct pd_row row = pd_row_begin(out, "edit");
	pd_field_bool(&row, "changed", plan->rewrite.changes);
	pd_field_number(&row, "old_size", plan->rewrite.elf->image.size);
	pd_field_number(&row, "new_size", plan->rewrite.size);
	pd_field_number(&row, "removed_sections", plan->removed_sections);
	PD_FIELD_IF(plan->index.size, pd_field_number, &row, "index_bytes", plan->index.size);
	PD_FIELD_IF(plan->source, add_probes, &row, "probes", plan);
	PD_FIELD_IF(plan->transfer.is_bolt, add_bolt, &row, "bolt", &plan->transfer);
	pd_row_end(&row);
}

static void put_text(const struct pd_out *out, const struct pd_edit_plan *plan)
{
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

void pd_render_edit(const struct pd_out *out, const struct pd_edit_plan *plan)
{
	(pd_is_for_people(out) ? put_text : put_rows)(out, plan);
}
