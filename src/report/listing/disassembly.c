#include "report/listing/disassembly.h"

#include "binary/code_map.h"
#include "object/code/labels.h"
#include "report/listing/interleave.h"
#include "report/listing/line_counts.h"
#include "report/listing/workers.h"

#define BYTES_IN_COLUMN ((size_t)7) /* the width for an instruction's bytes, as in objdump */
#define ADDRESS_WIDTH 8

struct disassembly {
	const struct pd_elf *elf;
	struct pd_x86_syntax syntax;
	struct pd_code_map map;
	struct pd_labels labels;
	struct pd_ranges gaps; /* the addresses that are not code */
};

static void disassembly_deinit(struct disassembly *job)
{
	pd_code_map_deinit(&job->map);
	pd_labels_deinit(&job->labels);
	pd_vec_free(&job->gaps);
}

struct instruction_line {
	uint64_t address, shown_address; /* in an object, the offset in the section is shown */
	struct pd_bytes code;
	struct pd_x86_text text;
	struct pd_referent referent;
	bool has_count; /* the binary has samples, and no probes to show them on */
	struct pd_line_count counted;
};

static void put_label(const struct pd_out *out, struct pd_label label)
{
	pd_put_name(out, label.name);
	pd_put(out->sink, label.suffix);
	if (!label.offset)
		return;
	pd_put_char(out->sink, label.offset < 0 ? '-' : '+');
	pd_put_hex(out->sink, label.offset < 0 ? -(uint64_t)label.offset : (uint64_t)label.offset);
}

static void put_json_line(const struct pd_out *out, const struct pd_elf *elf,
			  const struct instruction_line *line)
{
	struct pd_row json = pd_row_begin(out, "instruction");
	pd_field_address(&json, "address", elf, line->address);
	pd_field_begin_string(&json, "bytes");
	pd_put_hex_bytes(out->sink, line->code);
	pd_field_end_string(&json);
	pd_field_string(&json, "text", line->text.text);
	if (line->referent.has_address)
		pd_field_address(&json, "target", elf, line->referent.address);
	if (line->referent.label.name.size) {
		pd_field_begin_string(&json, "symbol");
		put_label(out, line->referent.label);
		pd_field_end_string(&json);
	}
	if (line->has_count) {
		pd_fields_position(&json, &line->counted.position);
		pd_field_number(&json, "count", line->counted.count);
	}
	pd_row_end(&json);
}

static void put_text_line(const struct pd_out *out, const struct instruction_line *line)
{
	struct pd_sink *sink = out->sink;
	pd_put_spaces(sink,
		      ADDRESS_WIDTH - PD_MIN(pd_hex_width(line->shown_address), ADDRESS_WIDTH));
	pd_put_style(out, PD_ADDRESS);
	pd_put_hex_digits(sink, line->shown_address, 1);
	pd_put(sink, ":\t");
	pd_put_style(out, PD_FAINT);
	pd_put_hex_bytes(sink, line->code);
	pd_put_style(out, PD_PLAIN);
	pd_put_spaces(sink, 3 * (BYTES_IN_COLUMN - PD_MIN(line->code.size, BYTES_IN_COLUMN)) + 1);
	pd_put_char(sink, '\t');
	pd_put(sink, line->text.text);
	if (line->referent.label.name.size) {
		const bool is_operand =
			pd_has_target(line->text.instruction.kind) && !line->referent.is_unlinked;
		pd_put(sink, is_operand ? " <" : "  # <");
		put_label(out, line->referent.label);
		pd_put_char(sink, '>');
	}
	pd_put_char(sink, '\n');
}

static void put_heading(const struct pd_out *out, const struct pd_elf *elf, uint64_t address,
			struct pd_label label)
{
	if (out->format == PD_JSON)
		return;
	pd_put_char(out->sink, '\n');
	pd_put_hex_digits(out->sink, address, elf->is_32 ? 8 : 16);
	pd_put(out->sink, " <");
	pd_put_style(out, PD_BOLD);
	put_label(out, label);
	pd_put_style(out, PD_PLAIN);
	pd_put(out->sink, ">:\n");
}

static void put_section_heading(const struct pd_out *out, const struct pd_elf_section *section,
				bool is_first)
{
	if (out->format == PD_JSON)
		return;
	pd_put(out->sink, is_first ? "Disassembly of section " : "\nDisassembly of section ");
	pd_put_text(out, pd_bytes_of(section->name));
	pd_put(out->sink, ":\n");
}

static void count_line(const struct pd_printer *printer, struct instruction_line *line)
{
	const struct pd_line_count before = line->counted;
	line->counted = pd_line_count_at(printer->listing, line->address);
	if (printer->out.format == PD_TEXT)
		pd_put_line_count(&printer->out, printer->listing, &before, &line->counted);
}

static void put_region(const struct disassembly *job, struct pd_listing_worker *worker,
		       const struct pd_code_region *region)
{
	const struct pd_out *out = &worker->printer->out;
	const uint64_t origin = job->elf->is_object ? region->section->address : 0;
	const bool is_first = region == job->map.regions.items;
	if (is_first || region[-1].section != region->section)
		put_section_heading(out, region->section, is_first);
	struct pd_label label = { pd_bytes_of(region->section->name), "",
				  (int64_t)(region->start - region->section->address) };
	if (region->symbol)
		label = (struct pd_label){ region->symbol->name, "", 0 };

	size_t next = pd_vec_count_below(&worker->set.probes, region->start);
	struct instruction_line line = { .address = region->start,
					 .has_count = pd_is_by_lines(worker->printer->listing) };
	for (struct pd_bytes rest = pd_region_code(&job->map, region); rest.size;) {
		line.shown_address = line.address - origin;
		const struct pd_label stub = pd_stub_label(&job->labels, line.address);
		if (stub.name.size || line.address == region->start)
			put_heading(out, job->elf, line.shown_address,
				    stub.name.size ? stub : label);
		pd_print_probes_at(worker->printer, &worker->set, &next, line.address);
		if (line.has_count)
			count_line(worker->printer, &line);
		pd_x86_format(&job->syntax, rest, line.shown_address, &line.text);
		line.code = pd_bytes_head(rest, line.text.instruction.size);
		line.referent =
			pd_referent_of(&job->labels, &line.text, line.address, line.shown_address);
		if (out->format == PD_JSON)
			put_json_line(out, job->elf, &line);
		else
			put_text_line(out, &line);
		line.address += line.code.size;
		rest = pd_bytes_skip(rest, line.code.size);
	}
	pd_print_strays(worker->printer, &worker->set, &next, region->end);
}

static struct pd_error *put_regions(const void *context, struct pd_listing_worker *worker,
				    size_t task)
{
	const struct disassembly *job = context;
	const struct pd_listing *listing = worker->printer->listing;
	const struct pd_code_batch *batch = &job->map.batches.items[task];
	PD_TRY(pd_probe_set_select(
		&worker->set, listing->probes,
		(struct pd_selection){ &batch->addresses, 1, listing->filter, 1 }));
	for (const struct pd_code_region *region = batch->first; region < batch->end; region++)
		put_region(job, worker, region);
	return NULL;
}

/* Lists the probes whose addresses are in no code at all. */
static struct pd_error *put_gaps(const void *context, struct pd_listing_worker *worker,
				 size_t unused)
{
	(void)unused;
	const struct disassembly *job = context;
	const struct pd_listing *listing = worker->printer->listing;
	PD_TRY(pd_probe_set_select(
		&worker->set, listing->probes,
		(struct pd_selection){ job->gaps.items, job->gaps.count, listing->filter, 1 }));
	if (worker->set.probes.count && worker->printer->out.format != PD_JSON)
		pd_put(worker->printer->out.sink, "\nOutside the code:\n");
	size_t next = 0;
	pd_print_strays(worker->printer, &worker->set, &next, UINT64_MAX);
	return NULL;
}

static struct pd_error *find_gaps(struct disassembly *job)
{
	uint64_t start = 0;
	pd_vec_each(region, &job->map.regions) {
		if (start < region->start &&
		    !pd_vec_push(&job->gaps, (struct pd_range){ start, region->start - 1 }))
			return pd_no_memory();
		start = region->end;
	}
	return pd_vec_push(&job->gaps, (struct pd_range){ start, UINT64_MAX }) ? NULL
									       : pd_no_memory();
}

struct pd_error *pd_render_disassembly(const struct pd_out *out, const struct pd_listing *listing,
				       struct pd_elf *elf)
{
	PD_SCOPED(disassembly) job = { .elf = elf };
	pd_x86_syntax_init(&job.syntax, elf->header.e_machine);
	PD_TRY(pd_code_map_build(elf, listing->probes->symbols, listing->probes, &job.map));
	if (!job.map.regions.count)
		return pd_error_create(
			PD_ERROR_ABSENT,
			"%s: it holds no code, as a debug file does; disassemble the program, with --debug-file",
			elf->path);
	PD_TRY(find_gaps(&job));
	if (listing->filter)
		PD_TRY(pd_code_map_filter(&job.map, listing->probes, listing->filter));
	PD_TRY(pd_labels_load(elf, listing->probes->symbols, &job.labels));
	PD_SCOPED(pd_listing_workers) workers = { .out = out, .listing = listing };
	PD_TRY(pd_listing_workers_run(&workers, job.map.batches.count, put_regions, &job));
	return pd_listing_workers_run(&workers, 1, put_gaps, &job);
}
