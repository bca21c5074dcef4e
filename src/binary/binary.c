#include "binary/binary.h"

#include "base/parallel.h"
#include "object/elf/contents.h"
#include "object/elf/debuginfod.h"
#include "object/elf/input.h"
#include "object/elf/symtab.h"
#include "probes/records/scan.h"
#include "probes/records/spans.h"
#include "stats/lto.h"

#define PROBE_FLAGS "-g -fpseudo-probe-for-profiling"
#define STATS_FLAGS \
	"-fprofile-sample-use=PROFILE -mllvm -persist-profile-staleness (clang 16 or later)"

/* A probe section that is smaller than this is scanned sooner than a second thread can start. */
#define THREADED_BYTES ((size_t)256 << 10)

struct pd_binary {
	struct pd_elf *elf;
	struct pd_binary_options options;
	struct pd_input *input; /* the mapped file, if pd_binary_open mapped it */
	struct pd_debug_file debug;
	/*
	 * Whether the debug file was sought on this machine, and asked of the debuginfod servers.
	 */
	bool debug_searched, debug_requested;
	struct pd_symbols *symbols;
	struct pd_descriptors *names;
	struct pd_probes *probes;
	struct pd_stats *stats;
	struct pd_lazy_dwarf dwarf;
	struct pd_dead_records dead;
	/* Why the probes did not load, so that it is tried only once. */
	struct pd_error *probes_error;
	struct pd_index_use index_use;
	struct pd_pattern_memory patterns;
	bool warned_of_names, warned_of_placement;
};

struct contents {
	struct pd_section *items;
	size_t count, capacity;
};

struct pd_error *pd_binary_create(struct pd_elf *elf, const struct pd_binary_options *options,
				  struct pd_binary **ret)
{
	PD_AUTO(pd_binary) *binary = calloc(1, sizeof(*binary));
	if (!binary) {
		pd_elf_destroy(elf);
		return pd_no_memory();
	}
	binary->elf = elf;
	binary->options = *options;
	binary->index_use.fd = -1;
	elf->reporter = options->reporter;
	if (options->debug_file) {
		PD_TRY(pd_debug_file_open(elf, options->debug_file, &binary->debug));
		binary->debug_searched = true;
	}
	*ret = PD_TAKE(binary);
	return NULL;
}

struct pd_error *pd_binary_open(const char *path, const struct pd_binary_options *options,
				struct pd_binary **ret)
{
	PD_FREE struct pd_input *input = malloc(sizeof(*input));
	if (!input)
		return pd_no_memory();
	struct pd_elf *elf;
	struct pd_error *error = pd_input_open(path, input);
	if (!error)
		error = pd_elf_open(path, input->mapping.bytes, true, &elf);
	if (!error)
		error = pd_binary_create(elf, options, ret);
	if (error) {
		pd_input_deinit(input);
		return error;
	}
	pd_binary_set_fd(*ret, input->mapping.fd);
	(*ret)->input = PD_TAKE(input);
	return NULL;
}

void pd_binary_destroy(struct pd_binary *binary)
{
	if (!binary)
		return;
	pd_error_destroy(binary->probes_error);
	if (binary->patterns.search)
		binary->patterns.destroy(binary->patterns.search);
	pd_index_deinit(&binary->index_use.index);
	free(binary->dead.is_dead);
	pd_dwarf_destroy(binary->dwarf.opened);
	pd_stats_destroy(binary->stats);
	pd_probes_destroy(binary->probes);
	pd_descriptors_destroy(binary->names);
	pd_symbols_destroy(binary->symbols);
	pd_debug_file_deinit(&binary->debug);
	pd_elf_destroy(binary->elf);
	if (binary->input)
		pd_input_deinit(binary->input);
	free(binary->input);
	free(binary);
}

struct pd_elf *pd_binary_elf(const struct pd_binary *binary)
{
	return binary->elf;
}

const struct pd_binary_options *pd_binary_options(const struct pd_binary *binary)
{
	return &binary->options;
}

void pd_binary_quiet_placement(struct pd_binary *binary)
{
	binary->options.quiet_placement = true;
}

static bool has_section(const struct pd_elf *elf, const char *name)
{
	const struct pd_elf_section *section = elf ? pd_elf_find(elf, name, NULL) : NULL;
	return section && section->type != SHT_NOBITS;
}

struct pd_elf *pd_binary_local_debug_file(struct pd_binary *binary)
{
	struct pd_elf *elf = binary->elf;
	if (!binary->debug_searched && binary->options.debug_directories && !elf->is_object &&
	    !(has_section(elf, ".debug_info") && has_section(elf, ".symtab")))
		pd_debug_file_find(elf, binary->options.debug_directories, binary->options.reporter,
				   &binary->debug);
	binary->debug_searched = true;
	return binary->debug.elf;
}

static bool can_fetch(struct pd_binary *binary)
{
	return !pd_binary_local_debug_file(binary) && !binary->debug_requested &&
	       binary->options.debug_directories && !binary->elf->is_object &&
	       pd_debuginfod_is_set();
}

static void fetch(struct pd_binary *binary)
{
	binary->debug_requested = true;
	pd_debug_file_fetch(binary->elf, binary->options.reporter, &binary->debug);
}

/*
 * Fetching a debug file is slow. If the binary has its symbols, that is put off until its DWARF is
 * needed.
 */
struct pd_elf *pd_binary_debug_file(struct pd_binary *binary)
{
	if (can_fetch(binary) && !pd_elf_has_local_function(binary->elf))
		fetch(binary);
	return binary->debug.elf;
}

bool pd_binary_debug_is_fetched(const struct pd_binary *binary)
{
	return binary->debug_requested && binary->debug.elf;
}

int pd_binary_debug_fd(const struct pd_binary *binary)
{
	return binary->debug.mapping.fd;
}

struct pd_elf *pd_binary_holder(struct pd_binary *binary, const char *name)
{
	if (has_section(binary->elf, name))
		return binary->elf;
	const bool is_ours = !strcmp(name, PD_PROBE_SECTION) || !strcmp(name, PD_DESC_SECTION) ||
			     !strcmp(name, PD_STATS_SECTION);
	if (is_ours && binary->options.own_sections_only)
		return NULL;
	if (!strcmp(name, ".debug_info") && can_fetch(binary))
		fetch(binary);
	/*
	 * A tool that kept the descriptors would have kept the stats too. So the build had none,
	 * and no server need be asked.
	 */
	const bool lacks_stats =
		!strcmp(name, PD_STATS_SECTION) && has_section(binary->elf, PD_DESC_SECTION);
	struct pd_elf *debug =
		lacks_stats ? pd_binary_local_debug_file(binary) : pd_binary_debug_file(binary);
	return has_section(debug, name) ? debug : NULL;
}

struct pd_error *pd_binary_symbols(struct pd_binary *binary, const struct pd_symbols **ret)
{
	if (!binary->symbols) {
		/* A debug file's table is the fuller one: `strip -x` leaves a partial .symtab. */
		const struct pd_elf *debug = pd_binary_debug_file(binary);
		PD_TRY(pd_symbols_load(has_section(debug, ".symtab") ? debug : binary->elf,
				       &binary->symbols));
	}
	*ret = binary->symbols;
	return NULL;
}

static struct pd_elf *find_dwarf(void *binary)
{
	return pd_binary_holder(binary, ".debug_info");
}

static struct pd_lazy_dwarf *lazy_dwarf(struct pd_binary *binary)
{
	if (!binary->dwarf.opened)
		binary->dwarf = (struct pd_lazy_dwarf){ find_dwarf, binary,
							binary->options.reporter, NULL };
	return &binary->dwarf;
}

struct pd_error *pd_binary_dwarf(struct pd_binary *binary, struct pd_dwarf **ret)
{
	return pd_lazy_dwarf_get(lazy_dwarf(binary), ret);
}

struct pd_dwarf *pd_binary_opened_dwarf(const struct pd_binary *binary)
{
	return binary->dwarf.opened;
}

/* The error for a missing section. `flags` are clang's options that produce it. */
static struct pd_error *absent(const struct pd_binary *binary, const char *name, const char *flags)
{
	const struct pd_elf *elf = binary->elf;
	if (!has_section(elf, ".symtab"))
		return pd_error_create(
			PD_ERROR_ABSENT,
			"%s: no %s section; llvm-strip and eu-strip remove it, so try the unstripped file or --debug-file; clang writes it with %s",
			elf->path, name, flags);
	return pd_error_create(
		PD_ERROR_ABSENT,
		"%s: no %s section; clang writes it with %s, and llvm-strip removes it", elf->path,
		name, flags);
}

/* Lists the contents of every section of that name. An object file can have many. */
static struct pd_error *gather(struct pd_binary *binary, const char *name, const char *flags,
			       struct contents *ret)
{
	struct pd_elf *holder = pd_binary_holder(binary, name);
	if (!holder)
		return absent(binary, name, flags);
	pd_elf_each(header, holder, name) {
		struct pd_section section;
		PD_TRY(pd_elf_contents(holder, header, &section));
		if (!pd_vec_push(ret, section))
			return pd_no_memory();
	}
	return NULL;
}

struct pd_error *pd_binary_descriptors(struct pd_binary *binary, const struct pd_descriptors **ret)
{
	if (!binary->names) {
		PD_FREE_VEC struct contents sections = { 0 };
		PD_TRY(gather(binary, PD_DESC_SECTION, PROBE_FLAGS, &sections));
		PD_TRY(pd_descriptors_load(sections.items, sections.count, &binary->names));
	}
	*ret = binary->names;
	return NULL;
}

const struct pd_descriptors *pd_binary_names(struct pd_binary *binary)
{
	static const struct pd_descriptors none;
	const struct pd_descriptors *names = &none;
	if (binary->warned_of_names)
		return names;
	PD_AUTO(pd_error) *error = pd_binary_descriptors(binary, &names);
	if (pd_error_is_no_memory(error)) {
		pd_report_no_memory(binary->options.reporter);
	} else if (error && pd_error_kind(error) != PD_ERROR_ABSENT) {
		pd_warn(binary->options.reporter, "%s; functions are shown by GUID",
			pd_error_message(error));
		binary->warned_of_names = true;
	}
	return names;
}

static struct pd_place_evidence evidence_of(struct pd_binary *binary)
{
	return (struct pd_place_evidence){ binary->elf, lazy_dwarf(binary), binary->names };
}

struct loading {
	struct pd_binary *binary;
	struct pd_probes *probes;
	struct pd_error *symbols_error;
};

/*
 * Two tasks that run side by side. Task 1 scans the probes, which needs only their bytes. Task 0
 * reads the symbols and descriptors, and so is the only one to call libelf.
 */
static struct pd_error *scan_or_read_tables(void *context, uint32_t worker, size_t task)
{
	(void)worker;
	struct loading *loading = context;
	if (task)
		return pd_probes_scan(loading->probes, loading->binary->options.jobs);
	loading->symbols_error = pd_binary_symbols(loading->binary, &loading->probes->symbols);
	/*
	 * An error is dropped here. A caller that needs the descriptors asks again, and gets it
	 * then.
	 */
	const struct pd_descriptors *names;
	PD_AUTO(pd_error) *error = pd_binary_descriptors(loading->binary, &names);
	return error && pd_error_is_no_memory(error) ? PD_TAKE(error) : NULL;
}

void pd_binary_warn_of_placement(struct pd_binary *binary, const struct pd_probe_totals *totals)
{
	const struct pd_index_use *use = &binary->index_use;
	const uint64_t *dead = binary->dead.is_dead ? binary->dead.by_reason : NULL;
	if (!dead && use->state == PD_INDEX_CHECKED && !use->index.failure &&
	    !pd_index_is_old(&use->index))
		dead = use->index.sources.dead;
	if (!binary->options.quiet_placement && !binary->warned_of_placement)
		pd_warn_of_placement(totals, dead, binary->elf->path, binary->options.reporter);
	binary->warned_of_placement = true;
}

void pd_binary_set_fd(struct pd_binary *binary, int fd)
{
	binary->index_use.fd = fd;
}

struct pd_pattern_memory *pd_binary_pattern_memory(struct pd_binary *binary)
{
	return &binary->patterns;
}

struct pd_index_use *pd_binary_index_use(struct pd_binary *binary)
{
	return &binary->index_use;
}

static struct pd_error *load_probes(struct pd_binary *binary)
{
	const struct pd_binary_options *options = &binary->options;
	struct pd_elf *holder = pd_binary_holder(binary, PD_PROBE_SECTION);
	if (!holder)
		return absent(binary, PD_PROBE_SECTION, PROBE_FLAGS);
	PD_AUTO(pd_probes) *probes = NULL;
	PD_TRY(pd_probes_create(holder, options->dialect, &probes));
	size_t bytes = 0;
	pd_vec_each(section, &probes->sections)
		bytes += section->bytes.size;

	/* The search for a debug file can warn, and worker threads must not, so it comes first. */
	pd_binary_debug_file(binary);
	struct loading loading = { binary, probes, NULL };
	struct pd_error *error = pd_parallel_for(bytes < THREADED_BYTES ? 1 : options->jobs, 2,
						 scan_or_read_tables, &loading);
	PD_AUTO(pd_error) *symbols_error = loading.symbols_error;
	if (error || symbols_error)
		return error ? error : PD_TAKE(symbols_error);

	PD_TRY(pd_place_records(probes, evidence_of(binary), options->jobs));
	PD_TRY(pd_spans_build(probes, options->jobs));
	if (probes->totals.unresolved && !options->quiet_placement)
		PD_TRY(pd_dead_records_find(probes, evidence_of(binary), &binary->dead));
	pd_binary_warn_of_placement(binary, &probes->totals);
	binary->probes = PD_TAKE(probes);
	binary->index_use.state = PD_INDEX_SET_ASIDE;
	return NULL;
}

struct pd_error *pd_binary_probes(struct pd_binary *binary, const struct pd_probes **ret)
{
	if (!binary->probes && !binary->probes_error)
		binary->probes_error = load_probes(binary);
	*ret = binary->probes;
	return pd_error_copy(binary->probes_error);
}

struct pd_error *pd_binary_dead_records(struct pd_binary *binary,
					const struct pd_dead_records **ret)
{
	const struct pd_probes *probes;
	PD_TRY(pd_binary_probes(binary, &probes));
	if (!binary->dead.is_dead)
		PD_TRY(pd_dead_records_find(probes, evidence_of(binary), &binary->dead));
	*ret = &binary->dead;
	return NULL;
}

struct pd_error *pd_require_live_records_placed(struct pd_binary *binary)
{
	const struct pd_dead_records *dead;
	PD_TRY(pd_binary_dead_records(binary, &dead));
	const struct pd_probes *probes = binary->probes;
	pd_vec_each(record, &probes->unplaced) {
		if (pd_record_placement(probes, *record) == PD_UNRESOLVED &&
		    !pd_record_is_dead(dead, *record))
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: probes of code that can run are unresolved (%s), so their samples would be lost; --verify gives the remedy, and --repair gives them up",
				binary->elf->path, pd_reason_name(probes->places[*record].reason));
	}
	return NULL;
}

struct pd_error *pd_binary_stats(struct pd_binary *binary, const struct pd_stats **ret)
{
	if (!binary->stats) {
		PD_FREE_VEC struct contents sections = { 0 };
		PD_TRY(gather(binary, PD_STATS_SECTION, STATS_FLAGS, &sections));
		PD_TRY(pd_stats_load(sections.items, sections.count, &binary->stats));
		pd_drop_lto_repeats(binary->stats);
	}
	*ret = binary->stats;
	return NULL;
}
