/* Whole files and archives: the three sections, placement, listings, checks and edits. */
#include "binary/call_marks.h"
#include "edit/edit.h"
#include "fuzz/fuzz.h"
#include "object/code/landing_pads.h"
#include "object/elf/input.h"
#include "report/listing/disassembly.h"
#include "report/listing/listing.h"
#include "report/listing/tree.h"
#include "report/stats.h"
#include "verify/verify.h"

static const struct pd_binary_options options = { .jobs = 1 };

static void read_everything(struct pd_binary *binary, const struct pd_out *out)
{
	const struct pd_stats *stats;
	PD_SCOPED(pd_stat_sums) sums = { 0 };
	if (succeeds(pd_binary_stats(binary, &stats)) &&
	    succeeds(pd_stat_sums_add(&sums, stats, 0, stats->modules.count)))
		pd_render_stats(out, &sums, (struct pd_ratio_context){ 0 });
	PD_SCOPED(pd_findings) findings = { 0 };
	succeeds(pd_verify(binary, &findings));
	PD_FREE_VEC struct pd_call_marks marks = { 0 };
	succeeds(pd_call_marks_find(binary, NULL, &marks));

	struct pd_listing listing;
	if (!listing_of(binary, &listing))
		return;
	succeeds(pd_render_probes(out, &listing));
	succeeds(pd_render_tree(out, &listing));
	if (pd_binary_elf(binary)->header.e_machine == EM_X86_64)
		succeeds(pd_render_disassembly(out, &listing, pd_binary_elf(binary)));
}

static void read_exception_tables(struct pd_binary *binary)
{
	const struct pd_elf *elf = pd_binary_elf(binary);
	const struct pd_symbols *symbols;
	struct pd_arch arch;
	if (!succeeds(pd_binary_symbols(binary, &symbols)) ||
	    !pd_arch_init(&arch, elf->header.e_machine))
		return;
	PD_SCOPED(pd_function_code) function = { 0 };
	pd_vec_each(symbol, &symbols->list) {
		if (pd_function_decode(&function,
				       pd_code_in(&arch, elf, symbol->address, symbol->size)))
			pd_mark_landing_pads(&function, elf);
	}
}

/* The layout must account for every byte, and take them only from inside the input. */
static void plan(const struct pd_elf *elf, const struct pd_edits *edits)
{
	PD_SCOPED(pd_edit_plan) planned = { 0 };
	if (!succeeds(pd_plan_edits(elf, &options, edits, &planned)))
		return;
	uint64_t size = 0;
	pd_vec_each(extent, &planned.rewrite.extents) {
		if (extent->source == PD_FROM_INPUT &&
		    extent->offset + extent->size > elf->image.size)
			abort();
		size += extent->size;
	}
	if (size != planned.rewrite.size)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* A thin archive names other files on this machine. */
	if (pd_bytes_starts((struct pd_bytes){ data, size }, "!<thin>"))
		return 0;
	PD_SCOPED(pd_sink) sink = discarding_sink();
	const struct pd_out out = { .sink = &sink,
				    .file = "input",
				    .format = size % 2 ? PD_TEXT : PD_JSON };
	PD_SCOPED(pd_stat_edits) stats = { .merge = true };
	succeeds(pd_stat_edits_add(&stats,
				   (struct pd_stat_edit){ PD_STAT_ADD, pd_bytes_of("Key"), 1 }));

	PD_SCOPED(pd_input) input = pd_input_over("input", (struct pd_bytes){ data, size });
	for (struct pd_elf *elf; succeeds(pd_input_next(&input, &elf)) && elf;) {
		PD_AUTO(pd_binary) *binary = NULL;
		if (!succeeds(pd_binary_create(elf, &options, &binary)))
			continue;
		read_everything(binary, &out);
		read_exception_tables(binary);
		plan(elf, &(struct pd_edits){ .stats = &stats, .remove_probes = true });
		plan(elf, &(struct pd_edits){ .repair = true });
	}
	return 0;
}
