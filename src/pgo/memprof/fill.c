#include "pgo/memprof/fill.h"

#include "base/sort.h"
#include "pgo/yaml/splice.h"

#define KEY "CalleeGuids:     "

struct filler {
	struct pd_splicer text;
	PD_VEC(uint64_t) present,
		fresh; /* the callees that an entry has, and those that it lacks */
};

static void filler_deinit(struct filler *filler)
{
	pd_vec_free(&filler->present);
	pd_vec_free(&filler->fresh);
}

static void put_fresh(struct filler *filler, const char *before, const char *after)
{
	pd_vec_each(guid, &filler->fresh) {
		pd_put(filler->text.sink, guid == filler->fresh.items ? before : ", ");
		pd_put_hex(filler->text.sink, *guid);
	}
	pd_put(filler->text.sink, after);
}

static void put_callees(struct filler *filler, const struct pd_memprof_entry *entry)
{
	if (entry->list == PD_LIST_FLOW) {
		pd_splice_copy(&filler->text, entry->list_end);
		put_fresh(filler, ", ", "");
	} else if (entry->list == PD_LIST_BLOCK) {
		pd_splice_copy_line(&filler->text, entry->list_end);
		pd_vec_each(guid, &filler->fresh) {
			pd_splice_new_line(&filler->text, entry->list_column);
			pd_put(filler->text.sink, "- ");
			pd_put_hex(filler->text.sink, *guid);
		}
	} else if (entry->list == PD_LIST_EMPTY) {
		pd_splice_copy(&filler->text, entry->list_start);
		pd_splice_drop(&filler->text, entry->list_end);
		put_fresh(filler, KEY "[ ", " ]");
	} else if (entry->shape == PD_SHAPE_BLOCK || entry->shape == PD_SHAPE_OLD_BLOCK) {
		pd_splice_copy_line(&filler->text, entry->end);
		pd_splice_new_line(&filler->text, entry->column);
		put_fresh(filler, KEY "[ ", " ]");
	} else {
		pd_splice_copy(&filler->text, entry->end);
		put_fresh(filler, ", CalleeGuids: [ ", " ]");
	}
}

static void put_entry(struct filler *filler, const struct pd_memprof_entry *entry)
{
	const bool needs_braces =
		entry->shape == PD_SHAPE_OLD_FLOW || entry->shape == PD_SHAPE_FLOW_PAIR;
	pd_splice_copy(&filler->text, entry->start);
	if (entry->shape == PD_SHAPE_OLD_BLOCK) {
		/* A list may stand at the column of its key, so the frames need not move. */
		pd_put(filler->text.sink, "Frames:");
		pd_splice_new_line(&filler->text, entry->column);
	} else if (needs_braces) {
		pd_put(filler->text.sink, entry->shape == PD_SHAPE_OLD_FLOW ? "{ Frames: " : "{ ");
	}
	if (filler->fresh.count)
		put_callees(filler, entry);
	if (needs_braces) {
		pd_splice_copy(&filler->text, entry->end);
		pd_put(filler->text.sink, " }");
	}
}

static bool find_fresh(struct filler *filler, const struct pd_memprof_link *link,
		       const struct pd_memprof_entry *entry)
{
	filler->present.count = filler->fresh.count = 0;
	for (uint32_t i = 0; i < entry->callee_count; i++) {
		if (!pd_vec_push(&filler->present,
				 link->memprof->callees.items[entry->first_callee + i]))
			return false;
	}
	if (!pd_vec_sort_by_key(&filler->present))
		return false;
	const struct pd_linked_site *site = &link->sites[entry->site];
	for (uint32_t i = 0; i < site->callees; i++) {
		const uint64_t guid = link->callees.items[site->first_callee + i].guid;
		if (pd_vec_count_below(&filler->present, guid) ==
			    pd_vec_count_up_to(&filler->present, guid) &&
		    !pd_vec_push(&filler->fresh, guid))
			return false;
	}
	return true;
}

struct pd_error *pd_memprof_fill(const struct pd_memprof_link *link, struct pd_sink *sink,
				 struct pd_memprof_fill_summary *ret)
{
	const struct pd_memprof *memprof = link->memprof;
	PD_SCOPED(filler) filler = { .text = { .sink = sink, .text = memprof->text } };
	/* llvm-profdata knows YAML by this start alone. */
	if (!pd_bytes_starts(memprof->text, "---")) {
		pd_put(sink, "---");
		pd_splice_new_line(&filler.text, 0);
	}
	*ret = (struct pd_memprof_fill_summary){ 0 };
	pd_vec_each(entry, &memprof->entries) {
		if (!find_fresh(&filler, link, entry))
			return pd_no_memory();
		put_entry(&filler, entry);
		ret->added += filler.fresh.count;
		ret->filled += filler.fresh.count > 0;
		ret->converted += entry->shape >= PD_SHAPE_OLD_BLOCK;
		ret->without_callees += !link->sites[entry->site].callees;
	}
	pd_splice_copy(&filler.text, SIZE_MAX);
	return NULL;
}
