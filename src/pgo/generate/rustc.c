/*
 * rustc has no flag for probes. -Cpasses=pseudo-probe adds them at the end of the pipeline, long
 * after the pass that reads a profile, and nothing in the file says so. It shows in the inline
 * trees, though: a call that was inlined before the probes were added has no index. With timely
 * probes, that is so only for what rustc inlined by itself, and over a third of the inlined calls
 * have one. With late probes, only those that ThinLTO inlined have one, about a twentieth.
 *
 * The line is drawn between the two, and a mistake costs little. A profile by lines serves any
 * build, and ThinLTO reads one by late probes.
 */
#include "pgo/generate/rustc.h"

#include "object/elf/producer.h"
#include "object/names/rust.h"
#include "pgo/generate/names.h"
#include "probes/records/probe_set.h"

/* Probes are late if at most this share of the inlined calls have an index. */
#define LATE_INDEXED_SHARE (1.0 / 6)
/* A profile is of no use if rustc would apply less than this share of the samples. */
#define LEAST_APPLIED_SHARE 0.1
/* A loss of less than this share of the samples is not worth a warning. */
#define LEAST_REPORTED_LOSS 0.01

struct pd_error *pd_has_late_probes(struct pd_binary *binary, bool *ret)
{
	*ret = false;
	struct pd_elf *elf = pd_binary_elf(binary);
	if (elf->is_object || !pd_binary_holder(binary, PD_PROBE_SECTION) ||
	    !pd_producer_of(elf).has_rustc)
		return NULL;
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	PD_TRY(pd_binary_probes(binary, &probes));
	PD_TRY(pd_binary_descriptors(binary, &names));
	PD_SCOPED(pd_probe_set) set = { 0 };
	uint64_t functions = 0, inlined = 0, with_index = 0;
	for (size_t i = 0; i < probes->records.count; i++) {
		if (!pd_is_rust_name(pd_name_of(names, probes->records.items[i].guid)))
			continue;
		functions++;
		pd_probe_set_clear(&set);
		PD_TRY(pd_probe_set_decode(&set, probes, i));
		pd_vec_each(node, &set.nodes) {
			inlined += node->depth != 0;
			with_index += node->callsite != 0;
		}
	}
	*ret = functions && (double)with_index <= LATE_INDEXED_SHARE * (double)inlined;
	return NULL;
}

/* The samples of one binary, by whether rustc would apply them. */
struct shares {
	pd_u128 all, without_lines, under_cut_names;
	struct pd_bytes cut_name; /* an example */
};

static bool has_lines(struct pd_dwarf *dwarf, uint64_t address)
{
	const struct pd_frames frames = pd_dwarf_frames(dwarf, address);
	const struct pd_dwarf_function *function = frames.count ? frames.items[0].function : NULL;
	return function && function->name.size && !pd_lacks_first_line(dwarf, function, address);
}

/* `dwarf` is NULL if the profile is by probes. */
static struct shares divide_samples(const struct pd_samples *samples, struct pd_dwarf *dwarf)
{
	struct shares shares = { 0 };
	pd_vec_each(place, &samples->places) {
		const struct pd_symbol *symbol =
			pd_symbol_at(samples->code.symbols, place->address);
		shares.all += place->count;
		if (dwarf && !has_lines(dwarf, place->address)) {
			shares.without_lines += place->count;
		} else if (symbol && pd_is_cut_by_rustc(symbol->name)) {
			shares.under_cut_names += place->count;
			shares.cut_name = symbol->name;
		}
	}
	return shares;
}

static struct pd_error *require_usable(const struct pd_samples *samples, bool by_lines)
{
	struct pd_binary *binary = pd_binary_of(samples);
	struct pd_elf *elf = pd_binary_elf(binary);
	if (!pd_producer_of(elf).has_rustc)
		return NULL;
	struct pd_dwarf *dwarf = NULL;
	if (by_lines || !pd_binary_holder(binary, PD_PROBE_SECTION))
		PD_TRY(pd_binary_dwarf(binary, &dwarf));
	const struct shares shares = divide_samples(samples, dwarf);
	PD_TRY(pd_dwarf_failure(dwarf));
	const pd_u128 applied = shares.all - shares.without_lines - shares.under_cut_names;
	const bool is_useless = (double)applied < LEAST_APPLIED_SHARE * (double)shares.all;
	if (is_useless && shares.without_lines > shares.under_cut_names)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: %.0f%% of the samples are in code with too little debug info for a profile; compile it with " PD_RUSTC_DEBUG_FLAGS,
			elf->path, 100 * (double)shares.without_lines / (double)shares.all);
	if (!shares.under_cut_names ||
	    (double)shares.under_cut_names < LEAST_REPORTED_LOSS * (double)shares.all)
		return NULL;
	PD_AUTO(pd_error) *error = pd_error_create(
		PD_ERROR_REFUSED,
		"%s: %.0f%% of the samples are in functions that rustc will not find in a profile, since their legacy names have a dot, as in %.*s; compile with -Csymbol-mangling-version=v0",
		elf->path, 100 * (double)shares.under_cut_names / (double)shares.all,
		PD_BYTES_ARG(shares.cut_name));
	if (is_useless)
		return PD_TAKE(error);
	pd_warn(pd_binary_options(binary)->reporter, "%s", pd_error_message(error));
	return NULL;
}

struct pd_error *pd_choose_lines_or_probes_for_rustc(struct pd_samples *const *list, size_t count,
						     bool *by_lines)
{
	const struct pd_samples *late = NULL, *timely = NULL, *busiest = list[0];
	for (size_t i = 0; i < count; i++) {
		bool is_late = false;
		if (!*by_lines)
			PD_TRY(pd_has_late_probes(pd_binary_of(list[i]), &is_late));
		*(is_late ? &late : &timely) = list[i];
		busiest = list[i]->summary.used > busiest->summary.used ? list[i] : busiest;
	}
	if (late && timely)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: rustc added its probes too late to use them, so it cannot share a profile by probes with %s; give --by-lines, or compile it with " PD_RUSTC_PROBE_FLAGS,
			late->code.elf->path, timely->code.elf->path);
	*by_lines |= late != NULL;
	PD_TRY(require_usable(busiest, *by_lines));
	if (late)
		pd_warn(pd_binary_options(pd_binary_of(late))->reporter,
			"%s: rustc added its probes too late to use them, so the profile is by lines; for one by probes, compile with " PD_RUSTC_PROBE_FLAGS,
			late->code.elf->path);
	return NULL;
}
