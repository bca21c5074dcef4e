#include "memprof/fill.h"

#include "base/sort.h"

#define KEY "CalleeGuids:     "

struct splicer {
	struct pd_sink *sink;
	struct pd_bytes text;
	size_t written;	      /* bytes of the text that were copied or dropped */
	size_t offset, index; /* one position, in bytes and in characters */
	const char *newline;
	PD_VEC(uint64_t) present,
		fresh; /* the callees that an entry has, and those that it lacks */
};

static void splicer_deinit(struct splicer *splicer)
{
	pd_vec_free(&splicer->present);
	pd_vec_free(&splicer->fresh);
}

/** The offset of the character `index`. Indices must not fall from one call to the next. */
static size_t offset_of(struct splicer *splicer, size_t index)
{
	const struct pd_bytes text = splicer->text;
	size_t offset = splicer->offset;
	for (size_t at = splicer->index; at < index && offset < text.size; at++) {
		do {
			offset++;
		} while (offset < text.size && (text.data[offset] & 0xc0) == 0x80);
	}
	splicer->index = PD_MAX(splicer->index, index);
	return splicer->offset = offset;
}

static void copy_to(struct splicer *splicer, size_t offset)
{
	pd_put_bytes(splicer->sink,
		     pd_bytes_skip(pd_bytes_head(splicer->text, offset), splicer->written));
	splicer->written = PD_MAX(splicer->written, offset);
}

static bool is_line_end(uint8_t byte)
{
	return byte == '\n' || byte == '\r';
}

/** Copies through the line on which the text before `index` ends, up to its line break. */
static void copy_line(struct splicer *splicer, size_t index)
{
	const struct pd_bytes text = splicer->text;
	size_t end = offset_of(splicer, index);
	while (end && is_line_end(text.data[end - 1]))
		end--; /* a block scalar includes its line break */
	while (end < text.size && !is_line_end(text.data[end]))
		end++;
	copy_to(splicer, end);
}

static void new_line(struct splicer *splicer, uint32_t column)
{
	pd_put(splicer->sink, splicer->newline);
	pd_put_spaces(splicer->sink, column);
}

static void put_fresh(struct splicer *splicer, const char *before, const char *after)
{
	pd_vec_each(guid, &splicer->fresh) {
		pd_put(splicer->sink, guid == splicer->fresh.items ? before : ", ");
		pd_put_hex(splicer->sink, *guid);
	}
	pd_put(splicer->sink, after);
}

static void put_callees(struct splicer *splicer, const struct pd_memprof_entry *entry)
{
	if (entry->list == PD_LIST_FLOW) {
		copy_to(splicer, offset_of(splicer, entry->list_end));
		put_fresh(splicer, ", ", "");
	} else if (entry->list == PD_LIST_BLOCK) {
		copy_line(splicer, entry->list_end);
		pd_vec_each(guid, &splicer->fresh) {
			new_line(splicer, entry->list_column);
			pd_put(splicer->sink, "- ");
			pd_put_hex(splicer->sink, *guid);
		}
	} else if (entry->list == PD_LIST_EMPTY) {
		copy_to(splicer, offset_of(splicer, entry->list_start));
		splicer->written = offset_of(splicer, entry->list_end);
		put_fresh(splicer, KEY "[ ", " ]");
	} else if (entry->shape == PD_SHAPE_BLOCK || entry->shape == PD_SHAPE_OLD_BLOCK) {
		copy_line(splicer, entry->end);
		new_line(splicer, entry->column);
		put_fresh(splicer, KEY "[ ", " ]");
	} else {
		copy_to(splicer, offset_of(splicer, entry->end));
		put_fresh(splicer, ", CalleeGuids: [ ", " ]");
	}
}

static void put_entry(struct splicer *splicer, const struct pd_memprof_entry *entry)
{
	const bool needs_braces =
		entry->shape == PD_SHAPE_OLD_FLOW || entry->shape == PD_SHAPE_FLOW_PAIR;
	copy_to(splicer, offset_of(splicer, entry->start));
	if (entry->shape == PD_SHAPE_OLD_BLOCK) {
		/* A list may stand at the column of its key, so the frames need not move. */
		pd_put(splicer->sink, "Frames:");
		new_line(splicer, entry->column);
	} else if (needs_braces) {
		pd_put(splicer->sink, entry->shape == PD_SHAPE_OLD_FLOW ? "{ Frames: " : "{ ");
	}
	if (splicer->fresh.count)
		put_callees(splicer, entry);
	if (needs_braces) {
		copy_to(splicer, offset_of(splicer, entry->end));
		pd_put(splicer->sink, " }");
	}
}

static bool find_fresh(struct splicer *splicer, const struct pd_memprof_link *link,
		       const struct pd_memprof_entry *entry)
{
	splicer->present.count = splicer->fresh.count = 0;
	for (uint32_t i = 0; i < entry->callee_count; i++) {
		if (!pd_vec_push(&splicer->present,
				 link->memprof->callees.items[entry->first_callee + i]))
			return false;
	}
	if (!pd_vec_sort_by_key(&splicer->present))
		return false;
	const struct pd_linked_site *site = &link->sites[entry->site];
	for (uint32_t i = 0; i < site->callees; i++) {
		const uint64_t guid = link->callees.items[site->first_callee + i].guid;
		if (pd_vec_count_below(&splicer->present, guid) ==
			    pd_vec_count_up_to(&splicer->present, guid) &&
		    !pd_vec_push(&splicer->fresh, guid))
			return false;
	}
	return true;
}

struct pd_error *pd_memprof_fill(const struct pd_memprof_link *link, struct pd_sink *sink,
				 struct pd_fill_account *ret)
{
	const struct pd_memprof *memprof = link->memprof;
	struct pd_bytes line, rest;
	pd_bytes_cut(memprof->text, "\n", &line, &rest);
	PD_SCOPED(splicer) splicer = {
		.sink = sink,
		.text = memprof->text,
		.newline = line.size && line.data[line.size - 1] == '\r' ? "\r\n" : "\n",
	};
	/* llvm-profdata knows YAML by this start alone. */
	if (!pd_bytes_starts(memprof->text, "---")) {
		pd_put(sink, "---");
		new_line(&splicer, 0);
	}
	*ret = (struct pd_fill_account){ 0 };
	pd_vec_each(entry, &memprof->entries) {
		if (!find_fresh(&splicer, link, entry))
			return pd_no_memory();
		put_entry(&splicer, entry);
		ret->added += splicer.fresh.count;
		ret->filled += splicer.fresh.count > 0;
		ret->converted += entry->shape >= PD_SHAPE_OLD_BLOCK;
		ret->without_callees += !link->sites[entry->site].callees;
	}
	copy_to(&splicer, memprof->text.size);
	return NULL;
}
