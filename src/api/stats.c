/* The library's view of .llvm_stats: the sum of each key, the labels and the ratios. */
#include "api/file.h"
#include "stats/lto.h"

static struct pd_error *sum_stats(probedump_file *file, struct pd_stat_sums *sums)
{
	const struct pd_stats *stats;
	PD_TRY(PD_LOCKED(file, pd_binary_stats(file->binary, &stats)));
	PD_TRY(pd_require_counted_once(stats, pd_binary_elf(file->binary)->path));
	return pd_stat_sums_add(sums, stats, 0, stats->modules.count);
}

static struct pd_error *not_64_bits(probedump_file *file, struct pd_bytes name)
{
	return pd_error_create(PD_ERROR_REFUSED,
			       "%s: %.*s is not a number of 64 bits; probedump --stats shows it",
			       pd_binary_elf(file->binary)->path, PD_BYTES_ARG(name));
}

/*
 * A key whose sum is not a 64-bit number is skipped, and is the error after the others are visited.
 */
static struct pd_error *each_stat(probedump_file *file, probedump_stat_visitor *visit,
				  void *context)
{
	PD_SCOPED(pd_stat_sums) sums = { 0 };
	PD_TRY(sum_stats(file, &sums));
	const struct pd_stat_sum *skipped = NULL;
	pd_vec_each(sum, &sums.keys) {
		if (sum->non_numbers || sum->value > UINT64_MAX)
			skipped = sum;
		else if (visit(context, (const char *)sum->key.data, sum->key.size,
			       (uint64_t)sum->value))
			return NULL;
	}
	return skipped ? not_64_bits(file, skipped->key) : NULL;
}

probedump_error *probedump_each_stat(probedump_file *file, probedump_stat_visitor *visit,
				     void *context)
{
	return pd_api_result(file, each_stat(file, visit, context));
}

probedump_error *probedump_each_label(probedump_file *file, probedump_label_visitor *visit,
				      void *context)
{
	PD_SCOPED(pd_stat_sums) sums = { 0 };
	struct pd_error *error = sum_stats(file, &sums);
	pd_vec_each(pair, &sums.labels) {
		if (error || visit(context, (const char *)pair->key.data, pair->key.size,
				   (const char *)pair->label.data, pair->label.size))
			break;
	}
	return pd_api_result(file, error);
}

static struct pd_error *find_ratio(probedump_file *file, const char *name, uint64_t *numerator,
				   uint64_t *denominator)
{
	enum pd_ratio_id id = 0;
	while (id < PD_RATIO_COUNT && strcmp(name, pd_ratio_name(id)) != 0)
		id++;
	if (id == PD_RATIO_COUNT)
		return pd_api_misuse("no ratio has that name");
	PD_SCOPED(pd_stat_sums) sums = { 0 };
	PD_TRY(sum_stats(file, &sums));
	const struct pd_ratio ratio = pd_stat_ratio(&sums, id);
	if (ratio.unknown)
		return pd_error_create(PD_ERROR_ABSENT, "%s: %s is unknown: %s",
				       pd_binary_elf(file->binary)->path, name, ratio.unknown);
	if (ratio.numerator > UINT64_MAX || ratio.denominator > UINT64_MAX)
		return not_64_bits(file, pd_bytes_of(name));
	*numerator = (uint64_t)ratio.numerator;
	*denominator = (uint64_t)ratio.denominator;
	return NULL;
}

probedump_error *probedump_ratio(probedump_file *file, const char *name, uint64_t *numerator,
				 uint64_t *denominator)
{
	return pd_api_result(file, find_ratio(file, name, numerator, denominator));
}
