#include "edit/losses.h"

#include <inttypes.h>

#define ACCEPT_THE_LOSS "; or accept the loss with --repair"

/* The probes whose address is not certain, although their code may still be in the file. */
struct unplaced {
	uint64_t probes[PD_REASON_COUNT], total;
	enum pd_reason commonest;
};

static struct unplaced count_unplaced(const struct pd_probes *probes,
				      const struct pd_dead_records *dead)
{
	struct unplaced unplaced = { .commonest = PD_NO_REASON };
	for (size_t i = 0; i < probes->records.count; i++) {
		const enum pd_reason reason = probes->places[i].reason;
		if (reason == PD_NO_REASON || pd_record_is_dead(dead, i))
			continue;
		unplaced.probes[reason] += probes->records.items[i].probes;
		unplaced.total += probes->records.items[i].probes;
		if (unplaced.probes[reason] > unplaced.probes[unplaced.commonest])
			unplaced.commonest = reason;
	}
	return unplaced;
}

static struct pd_error *check_unplaced(struct pd_binary *source, bool accepts_loss,
				       const struct pd_reporter *reporter)
{
	const struct pd_probes *probes;
	const struct pd_dead_records *dead;
	PD_TRY(pd_binary_probes(source, &probes));
	PD_TRY(pd_binary_dead_records(source, &dead));
	const char *path = probes->elf->path;
	const struct unplaced unplaced = count_unplaced(probes, dead);
	const bool loses_all = unplaced.total == probes->totals.probes;
	if (unplaced.total && (loses_all || !accepts_loss))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: %s%" PRIu64 " of %" PRIu64
			" probes have no certain address and would be lost, though their code may still run (%s): %s%s",
			path, probes->symbols->is_stripped ? "the file is stripped, so " : "",
			unplaced.total, probes->totals.probes, pd_reason_name(unplaced.commonest),
			pd_reason_advice(unplaced.commonest), loses_all ? "" : ACCEPT_THE_LOSS);
	for (enum pd_reason reason = PD_NO_SYMBOL; reason < PD_REASON_COUNT; reason++) {
		if (unplaced.probes[reason])
			pd_warn(reporter,
				"%s: --repair deletes %" PRIu64
				" probe%s of code that may still run (%s): %s",
				path, unplaced.probes[reason], pd_plural(unplaced.probes[reason]),
				pd_reason_name(reason), pd_reason_advice(reason));
	}
	return NULL;
}

struct pd_error *pd_check_losses(struct pd_binary *source, const struct pd_transfer *transfer,
				 bool accepts_loss, const struct pd_reporter *reporter)
{
	PD_TRY(check_unplaced(source, accepts_loss, reporter));
	if (!transfer->untraced)
		return NULL;
	PD_AUTO(pd_error) *error = pd_error_create(
		PD_ERROR_REFUSED,
		"%s: the probes of %" PRIu64
		" function%s, such as %.*s, cannot be followed through BOLT, since no symbol of its output matches; keep all symbols until after BOLT, and name the debug file of its output with --debug-file%s",
		pd_binary_elf(source)->path, transfer->untraced, pd_plural(transfer->untraced),
		PD_BYTES_ARG(transfer->first_untraced), accepts_loss ? "" : ACCEPT_THE_LOSS);
	if (!accepts_loss || pd_error_is_no_memory(error))
		return PD_TAKE(error);
	pd_warn(reporter, "%s", pd_error_message(error));
	return NULL;
}
