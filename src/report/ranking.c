#include "report/ranking.h"

#include <stdio.h>

#include "base/bounds.h"
#include "stats/gate.h"

struct pd_ranked_file {
	struct pd_bytes path;
	struct pd_ratio ratios[PD_RANKED_RATIOS];
	struct pd_ratio before; /* the baseline's value of the first ratio */
};

struct pd_error *pd_ranking_add(struct pd_ranking *ranking, const char *path,
				const struct pd_ratio ratios[PD_RANKED_RATIOS],
				struct pd_ratio_context context)
{
	struct pd_ranked_file file = { .path = pd_arena_copy(&ranking->paths, pd_bytes_of(path)) };
	memcpy(file.ratios, ratios, sizeof(file.ratios));
	if (context.baseline)
		file.before = pd_ratio_before(ratios, context);
	ranking->is_from_profile = context.is_from_profile;
	ranking->has_baseline = context.baseline;
	return file.path.data && pd_vec_push(&ranking->files, file) ? NULL : pd_no_memory();
}

void pd_ranking_deinit(struct pd_ranking *ranking)
{
	pd_vec_free(&ranking->files);
	pd_arena_deinit(&ranking->paths);
}

void pd_put_ranking_verdict(const struct pd_out *out, const struct pd_ranking *ranking)
{
	size_t stale = 0, unknown = 0;
	pd_vec_each(file, &ranking->files) {
		bool is_stale = false, is_known = false;
		for (size_t i = 0; i < PD_RANKED_RATIOS; i++) {
			is_known |= !file->ratios[i].unknown;
			is_stale |= !file->ratios[i].unknown && file->ratios[i].numerator;
		}
		stale += is_stale;
		unknown += !is_known;
	}
	pd_say(out, "%s " PD_BOLD "%s of %s" PD_PLAIN,
	       ranking->is_from_profile ? "Samples of the profile are lost in"
					: "Part of the profile was stale in",
	       pd_grouped(stale).text, pd_counted(ranking->files.count, "file").text);
	if (unknown)
		pd_say(out, "; for %s it is unknown", pd_grouped(unknown).text);
	pd_say(out, ".\n");
}

/* A ratio that is unknown comes after all that are known. */
static int worst_first(const void *left, const void *right)
{
	const struct pd_ranked_file *a = left, *b = right;
	for (size_t i = 0; i < PD_RANKED_RATIOS; i++) {
		const struct pd_ratio *x = &a->ratios[i], *y = &b->ratios[i];
		const int order = x->unknown || y->unknown
					  ? PD_COMPARE(!y->unknown, !x->unknown)
					  : pd_compare_fractions(y->numerator, y->denominator,
								 x->numerator, x->denominator);
		if (order)
			return order;
	}
	return pd_bytes_compare(a->path, b->path);
}

/* The numerator that `ratio` would have if it were as high as `worst`. */
static pd_u128 full_bar(const struct pd_ratio *ratio, const struct pd_ratio *worst)
{
	const double numerator =
		(double)worst->numerator / (double)worst->denominator * (double)ratio->denominator;
	return numerator < 0x1p127 ? (pd_u128)numerator : ratio->numerator;
}

static void put_file(const struct pd_out *cells, const struct pd_ranking *ranking,
		     const struct pd_ranked_file *file)
{
	const struct pd_ratio *first = file->ratios;
	pd_say(cells, "  ");
	pd_put_text(cells, file->path);
	if (first->unknown) {
		pd_say(cells, "\tunknown\t");
	} else {
		pd_say(cells, "\t");
		pd_put_share(cells, first->numerator, first->denominator,
			     full_bar(first, ranking->files.items->ratios));
		pd_say(cells, "\t%s of %s", pd_grouped(first->numerator).text,
		       pd_grouped(first->denominator).text);
	}
	for (size_t i = 1; i < PD_RANKED_RATIOS; i++)
		pd_say(cells, "\t%s",
		       file->ratios[i].unknown ? "unknown"
					       : pd_ratio_percent(&file->ratios[i]).text);
	if (ranking->has_baseline) {
		pd_say(cells, "\t");
		pd_put_change(cells, first, &file->before);
	}
	pd_say(cells, "\n");
}

void pd_put_ranking(const struct pd_out *out, struct pd_ranking *ranking)
{
	pd_vec_sort(&ranking->files, worst_first);
	const struct pd_ratio *ratios = ranking->files.items->ratios;
	char headings[256];
	snprintf(headings, sizeof(headings), "  file\t%s\tsamples\t%s\t%s\t%s against the baseline",
		 ratios[0].name, ratios[1].name, ratios[2].name, ratios[0].name);
	if (!ranking->has_baseline)
		*strrchr(headings, '\t') = '\0';
	const size_t usual = out->format == PD_MARKDOWN ? PD_MAX_SHOWN_FILES : SIZE_MAX;
	struct pd_table table = { .out = out,
				  .align = ranking->has_baseline ? "lrrrrl" : "lrrrr",
				  .title = "\n",
				  .caption = "Files",
				  .headings = headings,
				  .max_rows = pd_row_limit(out, usual) };
	pd_vec_each(file, &ranking->files) {
		const struct pd_out *cells = pd_table_row(&table);
		if (cells)
			put_file(cells, ranking, file);
	}
	pd_table_end(&table);
}
