#include "report/moves.h"

#include "probes/records/probe_set.h"
#include "report/output/row.h"

/* What an edit does with one probe. */
struct probe_move {
	const struct pd_probe *probe;
	uint64_t guid;
	struct pd_bytes name;	 /* of the probe's function; may be empty */
	const uint64_t *targets; /* its new addresses: none if it is deleted, several if copied */
	uint32_t count;
	bool loses_discriminator;
};

static void put_text(const struct pd_out *out, const struct pd_elf *elf,
		     const struct probe_move *move)
{
	const struct pd_probe *probe = move->probe;
	if (probe->placement == PD_UNRESOLVED)
		pd_put(out->sink, "?+");
	pd_put_styled_address(out, elf, probe->address);
	pd_put(out->sink, move->count ? " -> " : " -> deleted");
	for (uint32_t i = 0; i < move->count; i++) {
		pd_put(out->sink, i ? "," : "");
		pd_put_styled_address(out, elf, move->targets[i]);
	}
	pd_put(out->sink, "  ");
	pd_put_function(out, move->guid, move->name);
	pd_put_labelled(out->sink, ":", probe->index);
	pd_put_char(out->sink, ' ');
	pd_put(out->sink, pd_probe_type_name(probe->type));
	if (move->loses_discriminator)
		pd_put(out->sink, " (discriminator lost)");
	if (probe->placement == PD_GUESS)
		pd_say(out, "  " PD_WARNING "[guess]" PD_PLAIN);
	pd_put_char(out->sink, '\n');
}

static void put_row(const struct pd_out *out, const struct pd_elf *elf,
		    const struct probe_move *move)
{
	const struct pd_probe *probe = move->probe;
	struct pd_row row = pd_row_begin(out, "probe-move");
	PD_FIELD_IF(probe->placement != PD_UNRESOLVED, pd_field_address, &row, "old", elf,
		    probe->address);
	pd_field_begin_list(&row, "new");
	for (uint32_t i = 0; i < move->count; i++)
		pd_field_address(&row, NULL, elf, move->targets[i]);
	pd_field_end_list(&row);
	pd_fields_function(&row, move->guid, move->name);
	pd_field_number(&row, "index", probe->index);
	pd_field_string(&row, "type", pd_probe_type_name(probe->type));
	pd_field_bool(&row, "discriminator_lost", move->loses_discriminator);
	pd_field_string(&row, "placement", pd_placement_name(probe->placement));
	pd_row_end(&row);
}

static bool is_change(const struct pd_edit_plan *plan, const struct probe_move *move)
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
			struct probe_move move = {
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
			(pd_is_for_people(out) ? put_text : put_row)(out, probes->elf, &move);
		}
	}
	return NULL;
}
