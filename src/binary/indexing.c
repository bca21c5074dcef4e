/*
 * An index must never give another answer than the file would without it, whatever has happened to
 * the file. So before its first use it is checked against all that it was made from:
 *
 *   - An index of the present version has digests, which are computed again.
 *   - An older one has none. It is made again, and the tables are compared.
 *
 * The result for a large file is remembered until the file changes. Split DWARF is in other files,
 * so what placement read of that is checked in every run.
 */
#include "binary/indexing.h"

#include "probes/index/verdicts.h"
#include "probes/index/write.h"

/* A smaller file is checked in about a millisecond, so its result is not worth keeping. */
#define REMEMBERED_BYTES ((size_t)4 << 20)

struct pd_error *pd_make_index(struct pd_elf *elf, const struct pd_binary_options *options,
			       struct pd_sink *memory)
{
	const struct pd_binary_options alone = { .jobs = options->jobs,
						 .reporter = options->reporter,
						 .quiet_placement = true };
	PD_AUTO(pd_binary) *binary = NULL;
	PD_TRY(pd_binary_create(elf, &alone, &binary));
	if (elf->is_object)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: an object file has no addresses to index; index the linked program",
			elf->path);
	const struct pd_probes *probes;
	const struct pd_descriptors *names = pd_binary_names(binary);
	PD_TRY(pd_binary_probes(binary, &probes));
	if (pd_binary_holder(binary, PD_DESC_SECTION))
		PD_TRY(pd_binary_descriptors(binary, &names));
	PD_SCOPED(pd_index_sources) sources = { 0 };
	PD_TRY(pd_index_sources_of(elf, pd_binary_opened_dwarf(binary), options->jobs, &sources));
	/* This may read more DWARF. No answer depends on it, so it comes after the digests. */
	if (probes->totals.unresolved) {
		const struct pd_dead_records *dead;
		PD_TRY(pd_binary_dead_records(binary, &dead));
		memcpy(sources.dead, dead->by_reason, sizeof(sources.dead));
	}
	return pd_index_write(probes, names, &sources, memory);
}

/* The check must see the file as it is now, so its headers are read again. */
static struct pd_error *reopen(const struct pd_elf *elf, struct pd_elf **ret)
{
	PD_TRY(pd_elf_open(elf->path, elf->image, elf->is_mapped, ret));
	(*ret)->reporter = elf->reporter;
	return NULL;
}

/*
 * Makes the index again, and compares. An older version cannot tell when split DWARF changes, so it
 * never agrees with a file whose placement read any.
 */
static struct pd_error *compare_tables(struct pd_binary *binary, const struct pd_index *index,
				       bool *ret_agrees)
{
	struct pd_elf *elf;
	PD_SCOPED(pd_sink) fresh = { 0 };
	PD_TRY(reopen(index->elf, &elf));
	PD_TRY(pd_make_index(elf, pd_binary_options(binary), &fresh));
	*ret_agrees = pd_index_agrees(index, pd_sink_bytes(&fresh));
	return NULL;
}

static struct pd_error *compare_digest(struct pd_binary *binary, const struct pd_index *index,
				       bool *ret_agrees)
{
	PD_AUTO(pd_elf) *elf = NULL;
	struct pd_digest digest;
	PD_TRY(reopen(index->elf, &elf));
	PD_TRY(pd_digest_file(elf, index->sources.has_dwarf, pd_binary_options(binary)->jobs,
			      &digest));
	*ret_agrees = pd_digest_equal(digest, index->sources.file);
	return NULL;
}

/*
 * Checks whether the index is current. If the file can no longer be indexed at all, it must have
 * changed, so such an error also means that the index is stale.
 */
static struct pd_error *check_freshness(struct pd_binary *binary, const struct pd_index *index,
					enum pd_verdict *ret)
{
	bool agrees = false;
	PD_AUTO(pd_error) *error =
		(pd_index_is_old(index) ? compare_tables : compare_digest)(binary, index, &agrees);
	*ret = agrees ? PD_VERDICT_CURRENT : PD_VERDICT_STALE;
	return pd_error_is_no_memory(error) ? PD_TAKE(error) : NULL;
}

/*
 * Takes the result from the cache, or checks the index and stores it there. For a large old index
 * whose result cannot be stored, it stays unknown, because to check that in every run would be
 * slower than to do without the index.
 */
static struct pd_error *recall_or_check(struct pd_binary *binary, const struct pd_index_use *use,
					enum pd_verdict *ret)
{
	const size_t size = use->index.elf->image.size;
	const bool is_large = size >= REMEMBERED_BYTES;
	PD_SCOPED(pd_verdict_slot) slot = { 0 };
	if (is_large && use->fd >= 0)
		slot = pd_verdict_slot_open(use->fd, size);
	*ret = pd_verdict_recall(&slot);
	if (*ret != PD_VERDICT_UNKNOWN)
		return NULL;
	pd_verdict_prepare(&slot);
	if (is_large && !slot.is_open && pd_index_is_old(&use->index))
		return NULL;
	PD_TRY(check_freshness(binary, &use->index, ret));
	pd_verdict_store(&slot, *ret);
	return NULL;
}

/* Marks the index as failed if it was found stale, or if its split DWARF has changed. */
static struct pd_error *apply_verdict(struct pd_binary *binary, struct pd_index *index,
				      enum pd_verdict verdict)
{
	if (verdict == PD_VERDICT_STALE)
		pd_index_fail(index, pd_index_is_old(index) ? PD_INDEX_OUTDATED : PD_INDEX_STALE);
	if (index->failure || pd_index_is_old(index))
		return NULL;
	struct pd_dwarf *dwarf = NULL;
	struct pd_digest digest;
	if (index->sources.split_units.count)
		PD_TRY(pd_binary_dwarf(binary, &dwarf));
	PD_TRY(pd_digest_split_units(dwarf, &index->sources.split_units, &digest));
	if (!pd_digest_equal(digest, index->sources.split))
		pd_index_fail(index, PD_INDEX_OTHER_SPLIT_DWARF);
	return NULL;
}

/* A debug file may place probes that the file alone cannot, so with one the index is not used. */
static struct pd_error *open_and_check(struct pd_binary *binary, struct pd_index_use *use)
{
	struct pd_elf *elf = pd_binary_elf(binary);
	use->state = PD_INDEX_SET_ASIDE;
	if (!pd_elf_find(elf, PD_INDEX_SECTION, NULL) || pd_binary_debug_file(binary) ||
	    !pd_binary_holder(binary, PD_INDEX_SECTION) ||
	    !pd_binary_holder(binary, PD_PROBE_SECTION))
		return NULL;
	PD_TRY(pd_index_open(elf, &use->index));
	if (!use->index.failure) {
		enum pd_verdict verdict;
		PD_TRY(recall_or_check(binary, use, &verdict));
		if (verdict == PD_VERDICT_UNKNOWN)
			return NULL;
		PD_TRY(apply_verdict(binary, &use->index, verdict));
	}
	use->state = PD_INDEX_CHECKED;
	return NULL;
}

struct pd_error *pd_binary_index(struct pd_binary *binary, struct pd_index **ret)
{
	*ret = NULL;
	struct pd_index_use *use = pd_binary_index_use(binary);
	if (use->state == PD_INDEX_UNTRIED)
		PD_TRY(open_and_check(binary, use));
	if (use->state == PD_INDEX_SET_ASIDE)
		return NULL;
	if (!use->index.failure) {
		*ret = &use->index;
		return NULL;
	}
	use->state = PD_INDEX_SET_ASIDE;
	pd_warn(pd_binary_options(binary)->reporter,
		"%s: the index %s, so it is set aside; renew it with --add-index, or drop it with --remove-index",
		pd_binary_elf(binary)->path, pd_index_failure_text(use->index.failure));
	return NULL;
}

struct pd_error *pd_verify_index(struct pd_binary *binary, enum pd_index_failure *ret)
{
	PD_SCOPED(pd_index) index = { 0 };
	PD_TRY(pd_index_open(pd_binary_elf(binary), &index));
	if (!index.failure) {
		enum pd_verdict verdict;
		PD_TRY(check_freshness(binary, &index, &verdict));
		PD_TRY(apply_verdict(binary, &index, verdict));
	}
	bool agrees = pd_index_is_old(&index);
	PD_AUTO(pd_error) *error =
		index.failure || agrees ? NULL : compare_tables(binary, &index, &agrees);
	*ret = index.failure || agrees ? index.failure : PD_INDEX_DAMAGED;
	return pd_error_is_no_memory(error) ? PD_TAKE(error) : NULL;
}
