#include "report/recorded_files.h"

#include "report/output/figures.h"
#include "report/output/row.h"
#include "report/output/table.h"

/* NULL for addresses in no file. */
static const struct pd_recorded_file *file_of(const struct pd_file_listing *listing,
					      const struct pd_listed_file *listed)
{
	return listed->file == PD_NONE ? NULL : &listing->binaries->files.items[listed->file];
}

/* NULL if the file is not on this machine. */
static const struct pd_sampled_binary *binary_of(const struct pd_file_listing *listing,
						 const struct pd_recorded_file *file)
{
	return file && file->binary != PD_NONE ? &listing->binaries->list.items[file->binary]
					       : NULL;
}

static const char *found_text(const struct pd_recorded_file *file)
{
	if (file->binary != PD_NONE)
		return file->evidence < PD_FILE_LISTED_ID ? "by name" : "yes";
	return file->evidence == PD_FILE_OTHER_BUILD   ? "other build"
	       : file->evidence == PD_FILE_UNCHECKABLE ? "unknown"
						       : "no";
}

static void put_file(const struct pd_out *cells, const struct pd_file_listing *listing,
		     const struct pd_recorded_file *file)
{
	const struct pd_sampled_binary *binary = binary_of(listing, file);
	pd_say(cells, "%s\t%s\t" PD_FAINT "%s" PD_PLAIN "\t", found_text(file),
	       !binary		    ? "-"
	       : binary->has_probes ? "yes"
				    : "no",
	       file->build_id.size ? pd_build_id_text(&file->build_id).digits : "-");
	pd_put_text(cells, pd_bytes_of(file->path));
	if (listing->binaries->files.items[file->bare].has_several_inodes)
		pd_put_labelled(cells->sink, ", inode ", file->inode.number);
	if (binary && strcmp(binary->path, file->path) != 0) {
		pd_say(cells, ", found at ");
		pd_put_text(cells, pd_bytes_of(binary->path));
	}
}

static void put_text(const struct pd_out *out, const struct pd_file_listing *listing)
{
	pd_say(out, "%s", pd_counted(listing->samples, "sample").text);
	if (listing->binaries->event) {
		pd_say(out, " of ");
		pd_put_text(out, pd_bytes_of(listing->binaries->event));
	}
	pd_say(out, "\n");
	struct pd_table table = { .out = out,
				  .align = "rrllll",
				  .headings = "  share\tsamples\tfound\tprobes\tbuild ID\tbinary",
				  .max_rows = pd_row_limit(out, SIZE_MAX) };
	pd_vec_each(listed, &listing->files) {
		const struct pd_out *cells = pd_table_row(&table);
		if (!cells)
			continue;
		pd_say(cells, "  %s\t%s\t", pd_percent(listed->weight, listing->weight).text,
		       pd_grouped(listed->samples).text);
		if (listed->file == PD_NONE)
			pd_say(cells, "-\t-\t-\t(nothing mapped)");
		else
			put_file(cells, listing, file_of(listing, listed));
		pd_say(cells, "\n");
	}
	pd_table_end(&table);
}

static void put_rows(const struct pd_out *out, const struct pd_file_listing *listing)
{
	pd_vec_each(listed, &listing->files) {
		const struct pd_recorded_file *file = file_of(listing, listed);
		const struct pd_sampled_binary *binary = binary_of(listing, file);
		struct pd_row row = pd_row_begin(out, "recorded-binary");
		pd_field_string(&row, "path", file ? file->path : NULL);
		pd_field_number(&row, "samples", listed->samples);
		pd_field_number(&row, "weight", listed->weight);
		pd_field_number(&row, "all_weight", listing->weight);
		PD_FIELD_IF(file && file->build_id.size, pd_field_string, &row, "build_id",
			    pd_build_id_text(&file->build_id).digits);
		PD_FIELD_IF(file && file->inode.number, pd_field_number, &row, "inode",
			    file->inode.number);
		pd_field_string(&row, "found", binary ? binary->path : NULL);
		PD_FIELD_IF(binary, pd_field_bool, &row, "has_probes", binary->has_probes);
		PD_FIELD_IF(binary, pd_field_bool, &row, "is_proven",
			    file->evidence >= PD_FILE_LISTED_ID);
		pd_row_end(&row);
	}
}

void pd_render_recorded_files(const struct pd_out *out, const struct pd_file_listing *listing)
{
	(pd_is_for_people(out) ? put_text : put_rows)(out, listing);
}
