#include "report/listing/printer.h"

#include <assert.h>
#include <errno.h>

#include "report/listing/guess.h"

#define COUNT_HEADING "samples"
#define FOLDED_ROWS 64 /* how many rows apart two equal probes may be and still share a line */
#define TYPE_WIDTH (sizeof("IndirectCall") - 1)
#define INDEX_WIDTH 3
/* If a probe shares this many outer calls with the one above, it refers to that one. */
#define FOLDED_CALLS 3

struct pd_printer *pd_printer_create(const struct pd_out *out, const struct pd_listing *listing)
{
	struct pd_printer *printer = calloc(1, sizeof(*printer));
	if (printer) {
		printer->out = *out;
		printer->listing = listing;
	}
	return printer;
}

void pd_printer_destroy(struct pd_printer *printer)
{
	if (!printer)
		return;
	pd_sink_deinit(&printer->context);
	for (size_t i = 0; i < PD_CACHED_NAMES; i++)
		pd_sink_deinit(&printer->names[i].text);
	free(printer);
}

static void fill_name(struct pd_printer *printer, struct pd_cached_name *name, uint64_t guid)
{
	const struct pd_descriptor *descriptor = pd_descriptor_of(printer->listing->names, guid);
	struct pd_out out = printer->out;
	out.sink = &name->text;
	name->text.size = 0;
	name->guid = guid;
	name->is_set = true;
	name->is_known = descriptor;
	if (descriptor)
		pd_put_name(&out, descriptor->desc.name);
	else
		pd_put_hex64(out.sink, guid);
	if (name->text.error)
		printer->out.sink->error = name->text.error;
}

PD_INLINE const struct pd_cached_name *name_of(struct pd_printer *printer, uint64_t guid)
{
	struct pd_cached_name *name = &printer->names[guid % PD_CACHED_NAMES];
	if (pd_unlikely(name->guid != guid || !name->is_set))
		fill_name(printer, name, guid);
	return name;
}

void pd_print_function(struct pd_printer *printer, uint64_t guid)
{
	pd_put_bytes(printer->out.sink, pd_sink_bytes(&name_of(printer, guid)->text));
}

void pd_printer_focus(struct pd_printer *printer, const struct pd_probe_set *set,
		      const struct pd_node *node, const struct pd_probe *probe)
{
	struct pd_source *source = printer->listing->source;
	if (source) {
		const bool is_placed = probe && pd_probe_is_placed(probe);
		const size_t depth = is_placed ? set->nodes.items[probe->node].depth : node->depth;
		assert(depth >= node->depth);
		memset(printer->positions, 0, (depth + 1) * sizeof(*printer->positions));
		if (is_placed)
			pd_source_locate(source, set, probe, printer->positions);
	}
	pd_inline_stack(set, node, printer->path);
}

void pd_print_address(struct pd_printer *printer, const struct pd_probe *probe)
{
	if (pd_probe_is_placed(probe)) {
		pd_put_address(&printer->out, printer->listing->probes->elf, probe->address);
		return;
	}
	if (probe->placement == PD_UNRESOLVED)
		pd_put(printer->out.sink, "?+");
	pd_put_hex(printer->out.sink, probe->address);
}

static uint64_t count_of(const struct pd_coverage *coverage, const struct pd_probe *probe)
{
	return pd_probe_is_placed(probe) ? pd_coverage_at(coverage, probe->address) : 0;
}

static uint32_t count_width(const struct pd_coverage *coverage)
{
	const uint32_t width = pd_decimal_width(coverage->hottest);
	return PD_MAX(width, (uint32_t)strlen(COUNT_HEADING));
}

static void put_right_aligned(struct pd_sink *sink, uint64_t value, uint32_t width)
{
	pd_put_spaces(sink, width - PD_MIN(width, pd_decimal_width(value)));
	pd_put_decimal(sink, value);
}

/* The colour says how the count compares with the hottest: over a tenth, a hundredth, or less. */
void pd_put_count(const struct pd_out *out, const struct pd_coverage *coverage, uint64_t count)
{
	pd_put_style(out, !count			     ? PD_FAINT
			  : count >= coverage->hottest / 10  ? PD_BAD
			  : count >= coverage->hottest / 100 ? PD_WARNING
							     : PD_GOOD);
	put_right_aligned(out->sink, count, count_width(coverage));
	pd_put_style(out, PD_PLAIN);
	pd_put(out->sink, "  ");
}

void pd_put_identity_headings(struct pd_sink *sink, const struct pd_listing *listing)
{
	if (listing->coverage)
		pd_put_format(sink, "%*s  ", (int)count_width(listing->coverage), COUNT_HEADING);
	pd_put_format(sink, "type%*s", (int)(TYPE_WIDTH + 1 + INDEX_WIDTH - strlen("type")),
		      "index");
}

void pd_print_identity(struct pd_printer *printer, const struct pd_probe *probe)
{
	const struct pd_out *out = &printer->out;
	const struct pd_coverage *coverage = printer->listing->coverage;
	if (coverage)
		pd_put_count(out, coverage, count_of(coverage, probe));
	const char *type = pd_probe_type_name(probe->type);
	if (probe->type == PD_BLOCK)
		pd_put(out->sink, type);
	else
		pd_put_styled(out, PD_CALL, type);
	pd_put_spaces(out->sink, TYPE_WIDTH + 1 - strlen(type));
	put_right_aligned(out->sink, probe->index, INDEX_WIDTH);
}

void pd_print_position(struct pd_printer *printer, uint32_t depth)
{
	if (!printer->listing->source)
		return;
	pd_put_char(printer->out.sink, ' ');
	pd_put_position(&printer->out, &printer->positions[depth]);
}

/* Early compilers used this flag for a "dangling" probe, one whose block they had removed. */
static bool is_dangling(const struct pd_probe *probe)
{
	return probe->attributes & PD_FLAG_SENTINEL;
}

void pd_print_remarks(struct pd_printer *printer, const struct pd_probe *probe, size_t repeats)
{
	const struct pd_out *out = &printer->out;
	if (probe->discriminator)
		pd_put_labelled(out->sink, "  discriminator ", probe->discriminator);
	if (is_dangling(probe))
		pd_put_styled(out, PD_WARNING, "  [dangling]");
	if (probe->placement == PD_GUESS)
		pd_put_styled(out, PD_WARNING, "  [guess]");
	if (printer->match == PD_MATCH_SAME_BLOCK)
		pd_put_styled(out, PD_FAINT, "  [not exact: same block]");
	if (printer->match == PD_MATCH_OTHER_BLOCK)
		pd_put_styled(out, PD_WARNING, "  [not exact: other block]");
	if (repeats > 1) {
		pd_put_labelled(out->sink, "  (", repeats);
		pd_put(out->sink, " times)");
	}
	pd_put_char(out->sink, '\n');
}

/* How many of the outermost calls that lead to the probe are those in printer->calls. */
static uint32_t shared_calls(const struct pd_printer *printer, uint32_t depth)
{
	uint32_t count = 0;
	while (count < PD_MIN(depth, printer->context_depth) &&
	       printer->calls[count].caller == printer->path[count]->guid &&
	       printer->calls[count].callsite == printer->path[count + 1]->callsite)
		count++;
	return count;
}

/* Prints the line for the call in the function at `depth`, under the name of the probe's own. */
static void print_call(struct pd_printer *printer, uint32_t depth, bool stands_for_rest)
{
	const struct pd_out *out = &printer->out;
	const struct pd_coverage *coverage = printer->listing->coverage;
	pd_put(out->sink, printer->margin ? printer->margin : "");
	pd_put_spaces(out->sink, printer->indentation + (coverage ? count_width(coverage) + 2 : 0) +
					 TYPE_WIDTH + 1 + INDEX_WIDTH + 4);
	pd_put_style(out, PD_FAINT);
	pd_put(out->sink, "inlined at ");
	pd_print_function(printer, printer->path[depth]->guid);
	pd_put_labelled(out->sink, ":", printer->path[depth + 1]->callsite);
	pd_print_position(printer, depth);
	pd_put(out->sink, stands_for_rest ? ", and on as above" : "");
	pd_put_style(out, PD_PLAIN);
	pd_put_char(out->sink, '\n');
}

/*
 * Prints the probe, and under it a line for each inlined call, innermost first. The probes of one
 * address mostly share their outer calls, so a long run of those is printed once.
 */
static void print_text(struct pd_printer *printer, const struct pd_probe *probe, uint32_t depth,
		       size_t repeats)
{
	pd_print_identity(printer, probe);
	pd_put(printer->out.sink, "  ");
	pd_print_function(printer, printer->path[depth]->guid);
	pd_print_position(printer, depth);
	pd_print_remarks(printer, probe, repeats);
	const bool follows = pd_probe_is_placed(probe) && probe->address == printer->last_address;
	const uint32_t shared = follows ? shared_calls(printer, depth) : 0;
	const uint32_t outermost = shared >= FOLDED_CALLS ? shared - 1 : 0;
	for (uint32_t i = depth; i-- > outermost;) {
		print_call(printer, i, i && i == outermost);
		printer->calls[i] = (struct pd_shown_call){ printer->path[i]->guid,
							    printer->path[i + 1]->callsite, 0 };
	}
	printer->context_depth = depth;
	printer->last_address = probe->address;
}

void pd_printer_forget_calls(struct pd_printer *printer)
{
	if (printer->out.format == PD_TEXT)
		printer->context_depth = 0;
}

static void put_tsv_file(const struct pd_out *out)
{
	pd_put_char(out->sink, '\t');
	pd_put_text(out, pd_bytes_of(out->file ? out->file : ""));
}

static void end_tsv(const struct pd_printer *printer)
{
	if (printer->query) {
		pd_put_char(printer->out.sink, '\t');
		pd_put_text(&printer->out, *printer->query);
	}
	pd_put_char(printer->out.sink, '\n');
}

void pd_print_empty_tsv(struct pd_printer *printer)
{
	struct pd_sink *sink = printer->out.sink;
	pd_put(sink, "\t\t\t\t\t\t");
	put_tsv_file(&printer->out);
	pd_put(sink, printer->listing->source ? "\t\t\t" : "");
	pd_put(sink, printer->listing->coverage ? "\t" : "");
	pd_put(sink, printer->out.shows_placement ? "\t" : "");
	pd_put(sink, printer->listing->shows_match ? "\t" : "");
	end_tsv(printer);
}

/* Prints the inlined calls that lead to the probe, reusing the text of the last probe's. */
static void put_context(struct pd_printer *printer, uint32_t depth)
{
	if (!depth)
		return;
	const struct pd_node *const *path = printer->path;
	struct pd_sink *text = &printer->context;
	uint32_t i = shared_calls(printer, depth);
	if (i < depth) {
		text->size = i ? printer->calls[i - 1].end : 0;
		printer->context_depth = depth;
	}
	for (; i < depth; i++) {
		if (printer->out.format == PD_LLVM) {
			pd_put(text, " @ ");
			pd_put_bytes(text, pd_sink_bytes(&name_of(printer, path[i]->guid)->text));
		} else {
			if (i)
				pd_put_char(text, ',');
			pd_put_hex64(text, path[i]->guid);
		}
		pd_put_labelled(text, ":", path[i + 1]->callsite);
		printer->calls[i] =
			(struct pd_shown_call){ path[i]->guid, path[i + 1]->callsite, text->size };
	}
	if (pd_unlikely(text->error))
		printer->out.sink->error = text->error;
	else
		pd_put_data(printer->out.sink, text->data, printer->calls[depth - 1].end);
}

static void print_tsv(struct pd_printer *printer, const struct pd_probe *probe, uint32_t depth)
{
	struct pd_sink *sink = printer->out.sink;
	pd_print_address(printer, probe);
	pd_put_char(sink, '\t');
	pd_put_hex64(sink, printer->path[depth]->guid);
	pd_put_labelled(sink, "\t", probe->index);
	pd_put_char(sink, '\t');
	pd_put(sink, pd_probe_type_name(probe->type));
	pd_put_labelled(sink, "\t", probe->discriminator);
	pd_put_char(sink, '\t');
	put_context(printer, depth);
	pd_put_char(sink, '\t');
	pd_print_function(printer, printer->path[depth]->guid);
	put_tsv_file(&printer->out);
	if (printer->listing->source) {
		const struct pd_frame *position = &printer->positions[depth];
		pd_put_char(sink, '\t');
		pd_put_text(&printer->out, position->file);
		pd_put_labelled(sink, "\t", position->line);
		pd_put_labelled(sink, "\t", position->column);
	}
	if (printer->listing->coverage)
		pd_put_labelled(sink, "\t", count_of(printer->listing->coverage, probe));
	if (printer->out.shows_placement) {
		pd_put_char(sink, '\t');
		pd_put(sink, pd_placement_name(probe->placement));
	}
	if (printer->listing->shows_match) {
		pd_put_char(sink, '\t');
		pd_put(sink, pd_match_name(printer->match));
	}
	end_tsv(printer);
}

static void print_llvm(struct pd_printer *printer, const struct pd_probe *probe, uint32_t depth)
{
	struct pd_sink *sink = printer->out.sink;
	pd_put(sink, " [Probe]:\tFUNC: ");
	pd_print_function(printer, printer->path[depth]->guid);
	pd_put_labelled(sink, " Index: ", probe->index);
	if (probe->discriminator)
		pd_put_labelled(sink, "  Discriminator: ", probe->discriminator);
	pd_put(sink, "  Type: ");
	pd_put(sink, pd_probe_type_name(probe->type));
	pd_put(sink, "  ");
	if (depth)
		pd_put(sink, "Inlined:");
	put_context(printer, depth);
	if (probe->placement == PD_GUESS)
		pd_put(sink, depth ? "  [guess]" : "[guess]");
	if (printer->match == PD_MATCH_OTHER_BLOCK)
		pd_put(sink,
		       depth || probe->placement == PD_GUESS ? "  [other block]" : "[other block]");
	pd_put_char(sink, '\n');
}

static void json_function(struct pd_printer *printer, struct pd_row *json, uint64_t guid)
{
	pd_field_hex64(json, "guid", guid);
	if (!name_of(printer, guid)->is_known) {
		pd_field_null(json, "function");
		return;
	}
	pd_field_begin_string(json, "function");
	pd_print_function(printer, guid);
	pd_field_end_string(json);
}

void pd_print_json_node(struct pd_printer *printer, struct pd_row *json, const struct pd_node *node)
{
	json_function(printer, json, node->guid);
	pd_field_begin_list(json, "inlined_at");
	for (uint32_t i = 0; i < node->depth; i++) {
		pd_field_begin_object(json, NULL);
		json_function(printer, json, printer->path[i]->guid);
		pd_field_number(json, "index", printer->path[i + 1]->callsite);
		if (printer->listing->source)
			pd_fields_position(json, &printer->positions[i]);
		pd_field_end_object(json);
	}
	pd_field_end_list(json);
}

void pd_print_json_probe(struct pd_printer *printer, struct pd_row *json,
			 const struct pd_probe *probe, uint32_t depth)
{
	pd_field_begin_string(json, "address");
	pd_print_address(printer, probe);
	pd_field_end_string(json);
	pd_field_number(json, "index", probe->index);
	pd_field_string(json, "type", pd_probe_type_name(probe->type));
	pd_field_number(json, "discriminator", probe->discriminator);
	pd_field_string(json, "placement", pd_placement_name(probe->placement));
	if (printer->listing->shows_match)
		pd_field_string(json, "match", pd_match_name(printer->match));
	if (is_dangling(probe))
		pd_field_bool(json, "dangling", true);
	if (printer->listing->source)
		pd_fields_position(json, &printer->positions[depth]);
	if (printer->listing->coverage)
		pd_field_number(json, "count", count_of(printer->listing->coverage, probe));
}

bool pd_printer_hides(const struct pd_printer *printer, const struct pd_probe *probe)
{
	return printer->out.format == PD_LLVM && is_dangling(probe);
}

static void print_json(struct pd_printer *printer, const struct pd_probe *probe,
		       const struct pd_node *node)
{
	if (printer->list.needs_separator)
		pd_put_char(printer->out.sink, ',');
	struct pd_row json = pd_row_begin(&printer->out, "probe");
	pd_print_json_probe(printer, &json, probe, node->depth);
	pd_print_json_node(printer, &json, node);
	if (printer->list.out)
		pd_field_end_object(&printer->list);
	else
		pd_row_end(&json);
}

static bool is_same_place(const struct pd_probe *a, const struct pd_probe *b)
{
	return a->address == b->address && a->node == b->node;
}

static bool is_repeat(const struct pd_probe *a, const struct pd_probe *b)
{
	return a->index == b->index && a->discriminator == b->discriminator && a->type == b->type &&
	       a->attributes == b->attributes;
}

size_t pd_printer_repeats(const struct pd_printer *printer, const struct pd_probe_set *set,
			  struct pd_slice rows, size_t row)
{
	if (printer->out.format != PD_TEXT)
		return 1;
	/* A node's probes at one address are adjacent, but its repeats need not be. */
	const struct pd_probe *probes = set->probes.items, *probe = &probes[row];
	for (size_t i = row;
	     i-- > rows.first && row - i <= FOLDED_ROWS && is_same_place(probe, &probes[i]);) {
		if (is_repeat(probe, &probes[i]))
			return 0;
	}
	size_t repeats = 1;
	for (size_t i = row + 1, last = row;
	     i < rows.end && i - last <= FOLDED_ROWS && is_same_place(probe, &probes[i]); i++) {
		if (is_repeat(probe, &probes[i])) {
			repeats++;
			last = i;
		}
	}
	return repeats;
}

static void stop_at(struct pd_printer *printer, const struct pd_probe *probe)
{
	if (printer->out.sink == &printer->stopped)
		return;
	printer->refused_address = probe->address;
	printer->stopped.error = ECANCELED;
	printer->out.sink = &printer->stopped;
}

struct pd_error *pd_printer_error(const struct pd_printer *printer)
{
	return printer->out.sink == &printer->stopped
		       ? pd_guess_error(printer->listing->probes->elf, printer->refused_address)
		       : NULL;
}

void pd_print_probe(struct pd_printer *printer, const struct pd_probe_set *set,
		    const struct pd_probe *probe, size_t repeats)
{
	const struct pd_node *node = &set->nodes.items[probe->node];
	if (pd_printer_hides(printer, probe))
		return;
	if (pd_unlikely(pd_refuses_guess(&printer->out, probe))) {
		stop_at(printer, probe);
		return;
	}
	pd_printer_focus(printer, set, node, probe);
	switch (printer->out.format) {
	case PD_TEXT:
		print_text(printer, probe, node->depth, repeats);
		break;
	case PD_TSV:
		print_tsv(printer, probe, node->depth);
		break;
	case PD_LLVM:
		print_llvm(printer, probe, node->depth);
		break;
	default:
		print_json(printer, probe, node);
	}
}
