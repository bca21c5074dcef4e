#include "model/binary.h"

#include "elf/input.h"
#include "model/probes_load.h"

#define PROBE_FLAGS "-g -fpseudo-probe-for-profiling"
#define STATS_FLAGS \
	"-fprofile-sample-use=PROFILE -mllvm -persist-profile-staleness (clang 16 or later)"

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
	if (options->debug_file) {
		PD_TRY(pd_debug_file_open(elf, options->debug_file, &binary->debug));
		binary->debug_searched = true;
		if (!pd_debug_file_is_provable(elf))
			pd_warn(options->reporter,
				"%s: it has no build ID and no .gnu_debuglink, so %s could only be checked by the layout of its code; link with --build-id",
				elf->path, options->debug_file);
	}
	*ret = PD_TAKE(binary);
	return NULL;
}

static struct pd_error *open_single(struct pd_input *input, const char *path,
				    const struct pd_binary_options *options, struct pd_binary **ret)
{
	PD_TRY(pd_input_open(path, input));
	struct pd_elf *elf;
	PD_TRY(pd_elf_open(path, input->mapping.bytes, true, &elf));
	return pd_binary_create(elf, options, ret);
}

struct pd_error *pd_binary_open(const char *path, const struct pd_binary_options *options,
				struct pd_binary **ret)
{
	PD_FREE struct pd_input *input = malloc(sizeof(*input));
	if (!input)
		return pd_no_memory();
	struct pd_error *error = open_single(input, path, options, ret);
	if (error)
		pd_input_deinit(input);
	else
		(*ret)->input = PD_TAKE(input);
	return error;
}

void pd_binary_destroy(struct pd_binary *binary)
{
	if (!binary)
		return;
	pd_error_destroy(binary->probes_error);
	pd_dwarf_destroy(binary->dwarf);
	pd_stats_destroy(binary->stats);
	pd_probes_destroy(binary->probes);
	pd_names_destroy(binary->names);
	pd_symbols_destroy(binary->symbols);
	pd_debug_file_deinit(&binary->debug);
	pd_elf_destroy(binary->elf);
	if (binary->input)
		pd_input_deinit(binary->input);
	free(binary->input);
	free(binary);
}

static bool has_section(const struct pd_elf *elf, const char *name)
{
	const struct pd_elf_section *section = elf ? pd_elf_find(elf, name, NULL) : NULL;
	return section && section->type != SHT_NOBITS;
}

struct pd_elf *pd_binary_debug_file(struct pd_binary *binary)
{
	struct pd_elf *elf = binary->elf;
	if (!binary->debug_searched && binary->options.debug_directories && !elf->is_object &&
	    !(has_section(elf, ".debug_info") && has_section(elf, ".symtab")))
		pd_debug_file_find(elf, binary->options.debug_directories, binary->options.reporter,
				   &binary->debug);
	binary->debug_searched = true;
	return binary->debug.elf;
}

struct pd_elf *pd_binary_holder(struct pd_binary *binary, const char *name)
{
	if (has_section(binary->elf, name))
		return binary->elf;
	const bool is_ours = !strcmp(name, PD_PROBE_SECTION) || !strcmp(name, PD_DESC_SECTION) ||
			     !strcmp(name, PD_STATS_SECTION);
	if (is_ours && binary->options.own_sections_only)
		return NULL;
	struct pd_elf *debug = pd_binary_debug_file(binary);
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

struct pd_error *pd_binary_dwarf(struct pd_binary *binary, struct pd_dwarf **ret)
{
	if (!binary->dwarf)
		PD_TRY(pd_dwarf_open(pd_binary_holder(binary, ".debug_info"),
				     binary->options.reporter, &binary->dwarf));
	*ret = binary->dwarf;
	return NULL;
}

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

struct pd_error *pd_binary_descriptors(struct pd_binary *binary, const struct pd_names **ret)
{
	if (!binary->names) {
		PD_FREE_VEC struct contents sections = { 0 };
		PD_TRY(gather(binary, PD_DESC_SECTION, PROBE_FLAGS, &sections));
		PD_TRY(pd_names_load(sections.items, sections.count, &binary->names));
	}
	*ret = binary->names;
	return NULL;
}

void pd_binary_preload_descriptors(struct pd_binary *binary)
{
	const struct pd_names *names;
	pd_error_destroy(pd_binary_descriptors(binary, &names));
}

const struct pd_names *pd_binary_names(struct pd_binary *binary)
{
	static const struct pd_names none;
	const struct pd_names *names = &none;
	if (binary->warned_of_names)
		return names;
	PD_AUTO(pd_error) *error = pd_binary_descriptors(binary, &names);
	if (error && pd_error_kind(error) != PD_ERROR_ABSENT) {
		pd_warn(binary->options.reporter, "%s; functions are shown by GUID",
			pd_error_message(error));
		binary->warned_of_names = true;
	}
	return names;
}

struct pd_error *pd_binary_probes(struct pd_binary *binary, const struct pd_probes **ret)
{
	if (!binary->probes && !binary->probes_error) {
		struct pd_elf *holder = pd_binary_holder(binary, PD_PROBE_SECTION);
		binary->probes_error = holder ? pd_probes_load(binary, holder, &binary->probes)
					      : absent(binary, PD_PROBE_SECTION, PROBE_FLAGS);
	}
	*ret = binary->probes;
	return pd_error_copy(binary->probes_error);
}

struct pd_error *pd_binary_stats(struct pd_binary *binary, const struct pd_stats **ret)
{
	if (!binary->stats) {
		PD_FREE_VEC struct contents sections = { 0 };
		PD_TRY(gather(binary, PD_STATS_SECTION, STATS_FLAGS, &sections));
		PD_TRY(pd_stats_load(sections.items, sections.count, &binary->stats));
	}
	*ret = binary->stats;
	return NULL;
}
