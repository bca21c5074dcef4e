#include "pgo/memprof/fill.h"

#include "base/sort.h"

struct filler {
	struct pd_yaml_edits edits;
	struct pd_sink value;
	PD_VEC(uint64_t) listed; /* the callees that the current entry already has, sorted */
};

static void filler_deinit(struct filler *filler)
{
	pd_yaml_edits_deinit(&filler->edits);
	pd_sink_deinit(&filler->value);
	pd_vec_free(&filler->listed);
}

/* Appends the site's missing callees to the entry's list, or gives it a list. Returns how many. */
static size_t add_callees(struct filler *filler, const struct pd_memprof_link *link,
			  const struct pd_memprof_entry *entry)
{
	const struct pd_linked_site *site = &link->sites[entry->site];
	struct pd_sink *value = &filler->value;
	size_t added = 0;
	for (uint32_t i = 0; i < site->callees; i++) {
		const uint64_t guid = link->callees.items[site->first_callee + i].guid;
		if (pd_vec_count_below(&filler->listed, guid) !=
		    pd_vec_count_up_to(&filler->listed, guid))
			continue;
		added++;
		if (!entry->callee_count)
			pd_put(value, value->size ? ", " : "[ ");
		pd_put_hex(value, guid);
		if (entry->callee_count) {
			pd_yaml_append(&filler->edits, entry->callee_list, pd_sink_bytes(value));
			value->size = 0;
		}
	}
	if (value->size) {
		pd_put(value, " ]");
		/* A key that is replaced is padded as LLVM pads it, also between braces. */
		struct pd_yaml_collection mapping = entry->extent;
		mapping.is_flow &= !entry->callees_key.end;
		pd_yaml_set(&filler->edits, mapping, entry->callees_key, "CalleeGuids",
			    pd_sink_bytes(value));
		value->size = 0;
	}
	return added;
}

/* An entry that is a bare list of frames, or a pair without braces, first becomes a mapping. */
static size_t fill_entry(struct filler *filler, const struct pd_memprof_link *link,
			 const struct pd_memprof_entry *entry)
{
	/* A block list may stand at the column of its key, so the frames need not move. */
	const char *opening = entry->shape == PD_SHAPE_OLD_BLOCK   ? "Frames:\n"
			      : entry->shape == PD_SHAPE_OLD_FLOW  ? "{ Frames: "
			      : entry->shape == PD_SHAPE_FLOW_PAIR ? "{ "
								   : NULL;
	if (opening)
		pd_yaml_insert(&filler->edits, entry->start, entry->extent.column, opening);
	const size_t added = add_callees(filler, link, entry);
	if (opening && entry->extent.is_flow)
		pd_yaml_insert(&filler->edits, entry->extent.end, 0, " }");
	return added;
}

struct pd_error *pd_memprof_fill(const struct pd_memprof_link *link, struct pd_sink *sink,
				 struct pd_memprof_fill_summary *ret)
{
	const struct pd_memprof *memprof = link->memprof;
	PD_SCOPED(filler) filler = { 0 };
	/* llvm-profdata recognises YAML by this start alone. */
	if (!pd_bytes_starts(memprof->text, "---"))
		pd_yaml_insert(&filler.edits, 0, 0, "---\n");
	*ret = (struct pd_memprof_fill_summary){ 0 };
	pd_vec_each(entry, &memprof->entries) {
		filler.listed.count = 0;
		for (uint32_t i = 0; i < entry->callee_count; i++) {
			if (!pd_vec_push(&filler.listed,
					 memprof->callees.items[entry->first_callee + i]))
				return pd_no_memory();
		}
		if (!pd_vec_sort_by_key(&filler.listed))
			return pd_no_memory();
		const size_t added = fill_entry(&filler, link, entry);
		ret->added += added;
		ret->filled += added > 0;
		ret->converted += entry->shape >= PD_SHAPE_OLD_BLOCK;
		ret->without_callees += !link->sites[entry->site].callees;
	}
	return !filler.value.error && pd_yaml_write(&filler.edits, memprof->text, sink)
		       ? NULL
		       : pd_no_memory();
}
