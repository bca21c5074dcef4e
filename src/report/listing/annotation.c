#include "report/listing/annotation.h"

#include "object/code/objdump.h"
#include "object/names/guid.h"
#include "report/listing/interleave.h"

/* Probes are decoded for this many bytes of code at a time. */
#define WINDOW_BYTES ((uint64_t)64 << 10)

struct annotation {
	struct pd_printer *printer;
	const struct pd_probes *probes;
	const struct pd_elf_section *section; /* the last that objdump named, or NULL */
	struct pd_probe_set set;
	struct pd_range window; /* the addresses whose probes `set` holds */
	size_t next;		/* the first probe in `set` that is not printed yet */
	uint64_t last;		/* the address of the last instruction */
	bool in_function;	/* no label or section has come since that instruction */
	uint64_t instructions;	/* how many were seen */
};

static void annotation_deinit(struct annotation *job)
{
	pd_printer_destroy(job->printer);
	pd_probe_set_deinit(&job->set);
}

/* Makes the set hold the probes from `first` to `last`, and starts at the first of them. */
static struct pd_error *seek(struct annotation *job, uint64_t first, uint64_t last)
{
	if (first < job->window.first || last > job->window.last) {
		job->window =
			(struct pd_range){ first, last + PD_MIN(WINDOW_BYTES, UINT64_MAX - last) };
		PD_TRY(pd_probe_set_select(&job->set, job->probes,
					   (struct pd_selection){ &job->window, 1,
								  job->printer->listing->filter,
								  1 }));
	}
	job->next = pd_vec_count_below(&job->set.probes, first);
	return NULL;
}

/*
 * At the end of a function, prints its probes that lie after its last instruction. Those at its
 * very end are included, unless that address starts another symbol or is `next_label`.
 */
static struct pd_error *end_function(struct annotation *job, uint64_t next_label)
{
	const struct pd_symbol *symbol =
		job->in_function ? pd_symbol_at(job->probes->symbols, job->last) : NULL;
	job->in_function = false;
	/* If more than the longest instruction is left, the listing stopped within the function. */
	if (!symbol || symbol->address + pd_symbol_extent(symbol) - job->last > 16)
		return NULL;
	const uint64_t end = symbol->address + pd_symbol_extent(symbol);
	const bool starts_next = end == next_label || pd_symbol_at(job->probes->symbols, end);
	PD_TRY(seek(job, job->last + 1, end));
	pd_print_strays(job->printer, &job->set, &job->next, end + !starts_next);
	return NULL;
}

static struct pd_error *on_instruction(struct annotation *job, uint64_t address)
{
	/* Any probe between the last instruction and this one is printed as being on neither. */
	const bool follows =
		job->in_function && address > job->last && address - job->last < WINDOW_BYTES;
	PD_TRY(seek(job, follows ? job->last + 1 : address, address));
	pd_print_probes_at(job->printer, &job->set, &job->next, address);
	job->last = address;
	job->in_function = true;
	job->instructions++;
	return NULL;
}

/* Several sections may share a name. objdump lists them in order, so take the next of that name. */
static void on_section(struct annotation *job, struct pd_bytes name)
{
	const struct pd_elf *elf = job->probes->elf;
	const size_t after = job->section ? (size_t)(job->section - elf->sections.items) : 0;
	job->section = NULL;
	for (size_t i = 1; i <= elf->sections.count && !job->section; i++) {
		const struct pd_elf_section *section =
			&elf->sections.items[(after + i) % elf->sections.count];
		if (section->size && pd_bytes_is(name, section->name))
			job->section = section;
	}
}

/* Whether the file has symbols of this name, but none at this address. */
static bool contradicts_symbols(const struct pd_symbols *symbols, struct pd_bytes name,
				uint64_t address)
{
	const uint64_t guid = pd_guid(name);
	size_t same_name = 0;
	pd_symbols_each(symbol, symbols, guid) {
		if (symbol->address == address || ++same_name > PD_MAX_ALIASES)
			return false;
	}
	return same_name;
}

static struct pd_error *on_line(struct annotation *job, const struct pd_lines *lines,
				struct pd_bytes text)
{
	const struct pd_elf *elf = job->probes->elf;
	struct pd_objdump_line line = pd_objdump_parse(text);
	if (line.kind == PD_OBJDUMP_OTHER)
		return NULL;
	if (line.kind == PD_OBJDUMP_SECTION) {
		on_section(job, line.name);
		return end_function(job, 0);
	}
	if (elf->is_object && !job->section)
		return pd_lines_error(
			lines,
			"no section of %s is named above this line; give the whole output of objdump -d for that file",
			elf->path);
	line.address += elf->is_object ? job->section->address : 0;
	if (line.kind == PD_OBJDUMP_INSTRUCTION)
		return pd_elf_is_code(pd_elf_section_at(elf, line.address))
			       ? on_instruction(job, line.address)
			       : NULL;
	if (contradicts_symbols(job->probes->symbols, line.name, line.address))
		return pd_lines_error(
			lines, "%.*s is at another address in %s; disassemble that very file",
			PD_BYTES_ARG(line.name), elf->path);
	return end_function(job, line.address);
}

static void echo(const struct pd_out *out, struct pd_bytes text)
{
	if (out->format == PD_JSON) {
		struct pd_row json = pd_row_begin(out, "line");
		pd_field_text(&json, "text", text);
		pd_row_end(&json);
	} else {
		pd_put_escaped(out->sink, text, PD_ESCAPE_CONTROLS);
		pd_put_char(out->sink, '\n');
	}
}

struct pd_error *pd_render_annotation(const struct pd_out *out, const struct pd_listing *listing,
				      struct pd_lines *lines)
{
	PD_SCOPED(annotation) job = { .printer = pd_printer_create(out, listing),
				      .probes = listing->probes,
				      .window.first = UINT64_MAX };
	if (!job.printer)
		return pd_no_memory();
	for (struct pd_bytes text; !out->sink->error && pd_lines_next(lines, &text);) {
		PD_TRY(on_line(&job, lines, text));
		PD_TRY(pd_printer_error(job.printer));
		echo(out, text);
	}
	PD_TRY(pd_lines_finish(lines));
	if (!job.instructions && !out->sink->error)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: no line is an instruction of %s; pipe in its objdump -d or llvm-objdump -d, with addresses and without colour",
			lines->path, listing->probes->elf->path);
	PD_TRY(end_function(&job, 0));
	return pd_printer_error(job.printer);
}
