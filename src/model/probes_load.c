#include "model/probes_load.h"

#include <inttypes.h>

#include "base/parallel.h"
#include "model/place.h"
#include "model/spans.h"

/* Below this, the scan is over before a second thread has started. */
#define THREADED_BYTES ((size_t)256 << 10)

struct loading {
	struct pd_binary *binary;
	struct pd_probes *probes;
	struct pd_error *symbols_error;
};

static struct pd_error *explain_damage(const struct pd_probes *probes,
				       const struct pd_section *section, uint32_t jobs,
				       const struct pd_error *error)
{
	if (pd_error_kind(error) != PD_ERROR_MALFORMED || probes->dialect != PD_DIALECT_LLVM)
		return pd_error_copy(error);
	PD_FREE_VEC struct pd_records records = { 0 };
	PD_AUTO(pd_error) *retry =
		pd_scan_records(section, PD_DIALECT_LOST_DISCRIMINATORS, jobs, &records);
	if (retry)
		return pd_error_create(PD_ERROR_MALFORMED, "%s; " PD_REBUILD,
				       pd_error_message(error));
	return pd_error_create(
		PD_ERROR_MALFORMED,
		"%s; the probes' discriminator values are missing, as BOLT 19 and 22 leave them: restore the probes with --probes-from=ORIGINAL, or salvage them with --repair",
		pd_error_message(error));
}

static struct pd_error *scan_sections(struct pd_probes *probes, uint32_t jobs)
{
	pd_vec_each(section, &probes->sections) {
		section->first_record = (uint32_t)probes->records.count;
		PD_AUTO(pd_error) *error =
			pd_scan_records(&section->bytes, probes->dialect, jobs, &probes->records);
		if (error)
			return explain_damage(probes, &section->bytes, jobs, error);
		section->end_record = (uint32_t)probes->records.count;
	}
	return NULL;
}

/* The scan needs only bytes, so the tables that need libelf are read meanwhile, on one thread. */
static struct pd_error *scan_or_read_tables(void *context, uint32_t worker, size_t task)
{
	(void)worker;
	struct loading *loading = context;
	if (task)
		return scan_sections(loading->probes, loading->binary->options.jobs);
	loading->symbols_error = pd_binary_symbols(loading->binary, &loading->probes->symbols);
	pd_binary_preload_descriptors(loading->binary);
	return NULL;
}

/* One warning for what is unresolved, and one for what is guessed. */
static void warn_of(const struct pd_binary *binary, const struct pd_probes *probes,
		    enum pd_placement placement)
{
	const struct pd_probe_totals *totals = &probes->totals;
	const uint64_t count = placement == PD_GUESS ? totals->guessed : totals->unresolved;
	if (!count)
		return;
	PD_SCOPED(pd_sink) causes = { 0 };
	for (enum pd_doubt doubt = PD_NO_DOUBT; doubt < PD_DOUBT_COUNT; doubt++) {
		if (!totals->by_doubt[doubt] || pd_doubt_placement(doubt) != placement)
			continue;
		if (totals->by_doubt[doubt] != count)
			pd_put_format(&causes, "%s[%" PRIu64 "] ", causes.size ? ". " : "",
				      totals->by_doubt[doubt]);
		pd_put(&causes, pd_doubt_advice(doubt));
	}
	pd_warn(binary->options.reporter, "%s: " PD_PROBE_SECTION ": %" PRIu64 " record%s %s: %.*s",
		binary->elf->path, count, count == 1 ? " is" : "s are",
		placement == PD_GUESS ? "placed by a guess" : "unresolved", (int)causes.size,
		causes.data ? (const char *)causes.data : "");
}

struct pd_error *pd_probes_load(struct pd_binary *binary, struct pd_elf *holder,
				struct pd_probes **ret)
{
	PD_AUTO(pd_probes) *probes = calloc(1, sizeof(*probes));
	if (!probes)
		return pd_no_memory();
	probes->elf = holder;
	probes->dialect = binary->options.dialect;
	size_t bytes = 0;
	pd_elf_each(header, holder, PD_PROBE_SECTION) {
		struct pd_probe_section section = { .header = header };
		PD_TRY(pd_elf_contents(holder, header, &section.bytes));
		if (!pd_vec_push(&probes->sections, section))
			return pd_no_memory();
		bytes += section.bytes.size;
	}

	/* The search for a debug file can warn, which is for this thread to do. */
	pd_binary_debug_file(binary);
	struct loading loading = { binary, probes, NULL };
	const uint32_t jobs = bytes < THREADED_BYTES ? 1 : binary->options.jobs;
	struct pd_error *error = pd_parallel_for(jobs, 2, scan_or_read_tables, &loading);
	PD_AUTO(pd_error) *symbols_error = loading.symbols_error;
	if (error || symbols_error)
		return error ? error : PD_TAKE(symbols_error);

	PD_TRY(pd_place_records(binary, probes));
	PD_TRY(pd_spans_build(probes, binary->options.jobs));
	if (!binary->options.quiet_placement) {
		warn_of(binary, probes, PD_UNRESOLVED);
		warn_of(binary, probes, PD_GUESS);
	}
	*ret = PD_TAKE(probes);
	return NULL;
}
