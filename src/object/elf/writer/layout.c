/*
 * Decides where everything goes in a rewritten file. Loaded bytes cannot move, as little else as
 * possible should, and editing a file again and again must not make it grow.
 *
 * The input is seen as a row of pieces (headers, segments, sections, the section table) with gaps
 * between them, and is divided into a head and a tail.
 * - In the head, every piece stays where it is. New contents that do not fit in the old place leave
 *   zeros there and are appended.
 * - In the tail, the pieces are packed again, in their order. The tail is what earlier edits could
 *   have appended or, when sections are removed, everything after the loaded bytes.
 *
 * For example, when .llvm_stats grows:
 *
 *   before   segments | .llvm_stats | .symtab || .shstrtab | table
 *   after    segments | zeros       | .symtab || .shstrtab | .llvm_stats | table
 *
 * The || marks the start of the tail. The section is now in it, so the next edit leaves no more
 * zeros.
 */
#include <assert.h>

#include "object/elf/section_names.h"
#include "object/elf/writer/state.h"

/*
 * A piece's id is its section's index, or one of these. Section 0 has no bytes, so 0 is free to
 * mean the section table. FIXED is for bytes that must neither change nor move.
 */
#define TABLE 0
#define FIXED PD_NONE

/* A longer gap is more than alignment, so it was not left by an earlier edit. */
#define MAX_PADDING 16

struct piece {
	uint64_t offset, end; /* in the input; `end` is excluded */
	uint32_t id;
};

struct layout {
	struct pd_rewrite *rewrite;
	const struct pd_elf *elf;
	struct pd_new_section table; /* as if it were a section */
	PD_VEC(struct piece) pieces; /* ascending and disjoint */
	bool *is_placed;	     /* by id: it has been put in the output */
	uint64_t read;		     /* how much of the input has been dealt with */
	bool failed;		     /* memory ran out */
};

static void layout_deinit(struct layout *layout)
{
	pd_vec_free(&layout->pieces);
	free(layout->is_placed);
}

static struct pd_new_section *section_of(struct layout *layout, uint32_t id)
{
	return id == TABLE ? &layout->table : &layout->rewrite->sections.items[id];
}

static bool is_pgo_section(const struct pd_elf *elf, uint32_t id)
{
	const char *name = elf->sections.items[id].name;
	return id != TABLE && (!strcmp(name, PD_STATS_SECTION) || !strcmp(name, PD_PROBE_SECTION) ||
			       !strcmp(name, PD_DESC_SECTION));
}

static bool is_loaded(const struct pd_elf *elf, const struct pd_elf_section *section)
{
	return !elf->is_object && (section->flags & SHF_ALLOC);
}

/* Adds the part of a piece that is inside the file. */
static void add_piece(struct layout *layout, uint64_t offset, uint64_t size, uint32_t id)
{
	const uint64_t limit = layout->elf->image.size;
	if (size && offset < limit)
		layout->failed |= !pd_vec_push(
			&layout->pieces,
			(struct piece){ offset, offset + PD_MIN(size, limit - offset), id });
}

static struct pd_error *add_segments(struct layout *layout)
{
	const struct pd_elf *elf = layout->elf;
	size_t count = 0;
	bool is_readable = !elf_getphdrnum(elf->handle, &count) && (count || !elf->header.e_phnum);
	add_piece(layout, elf->header.e_phoff,
		  gelf_fsize(elf->handle, ELF_T_PHDR, count, EV_CURRENT), FIXED);
	/* A debug file may keep the program's headers, which then describe bytes that are gone. */
	if (pd_elf_is_debug_only(elf))
		return NULL;
	for (size_t i = 0; i < count && is_readable; i++) {
		GElf_Phdr segment;
		is_readable = i <= INT32_MAX && gelf_getphdr(elf->handle, (int)i, &segment) &&
			      (!segment.p_filesz ||
			       pd_elf_has_bytes(elf, segment.p_offset, segment.p_filesz));
		if (is_readable)
			add_piece(layout, segment.p_offset, segment.p_filesz, FIXED);
	}
	if (is_readable)
		return NULL;
	return pd_error_create(
		PD_ERROR_MALFORMED,
		"%s: the program headers describe bytes that the file lacks; copy or build it again",
		elf->path);
}

/*
 * Makes a piece FIXED because it overlaps another. New contents for it will be appended, except
 * that an edit of a PGO section is refused, since the old bytes would stay in use.
 */
static struct pd_error *freeze(struct layout *layout, struct piece *piece)
{
	const uint32_t id = piece->id;
	piece->id = FIXED;
	if (id == FIXED || !is_pgo_section(layout->elf, id) ||
	    section_of(layout, id)->edit == PD_KEPT)
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: %s shares its bytes with a segment or another section, so changing it could break the program; link it again",
		layout->elf->path, layout->elf->sections.items[id].name);
}

/* Lists the input's pieces in order, merging those that overlap. */
static struct pd_error *find_pieces(struct layout *layout, size_t header_size)
{
	const struct pd_elf *elf = layout->elf;
	add_piece(layout, 0, header_size, FIXED);
	PD_TRY(add_segments(layout));
	add_piece(layout, elf->header.e_shoff, elf->sections.count * elf->header.e_shentsize,
		  TABLE);
	pd_vec_each(section, &elf->sections)
		add_piece(layout, section->offset, pd_elf_stored(elf, section).size,
			  is_loaded(elf, section) ? FIXED : section->index);
	if (layout->failed || !pd_vec_sort_by_key(&layout->pieces))
		return pd_no_memory();

	struct piece *last = layout->pieces.items;
	for (size_t i = 1; i < layout->pieces.count; i++) {
		struct piece *piece = &layout->pieces.items[i];
		if (piece->offset >= last->end) {
			*++last = *piece;
			continue;
		}
		PD_TRY(freeze(layout, last));
		PD_TRY(freeze(layout, piece));
		last->end = PD_MAX(last->end, piece->end);
	}
	layout->pieces.count = (size_t)(last - layout->pieces.items) + 1;
	return NULL;
}

/*
 * Walks back from the end of the file and returns the index of the tail's first piece, or the
 * number of pieces if the tail is empty. The ELF header is FIXED, which ends the walk.
 */
static size_t find_tail(const struct layout *layout)
{
	const struct pd_elf *elf = layout->elf;
	assert(layout->pieces.items[0].id == FIXED);
	size_t first = layout->pieces.count;
	for (uint64_t next = elf->image.size, padding = 0;; padding = MAX_PADDING) {
		const struct piece *piece = &layout->pieces.items[first - 1];
		if (piece->id == FIXED)
			return first;
		const bool is_appendable = piece->id == TABLE || piece->id == elf->names_index ||
					   is_pgo_section(elf, piece->id);
		if (!layout->rewrite->removes && !(is_appendable && next - piece->end <= padding &&
						   pd_is_zero_range(elf, piece->end, next)))
			return first;
		next = piece->offset;
		first--;
	}
}

/* Appends an extent to the output, joining it to the last if both are adjacent in the input. */
static void put(struct layout *layout, struct pd_extent extent)
{
	struct pd_rewrite *rewrite = layout->rewrite;
	struct pd_extent *last = rewrite->extents.count ? pd_vec_last(&rewrite->extents) : NULL;
	rewrite->size += extent.size;
	if (last && last->source == PD_FROM_INPUT && extent.source == PD_FROM_INPUT &&
	    last->offset + last->size == extent.offset)
		last->size += extent.size;
	else if (extent.size)
		layout->failed |= !pd_vec_push(&rewrite->extents, extent);
}

static void put_memory(struct layout *layout, struct pd_bytes bytes)
{
	put(layout, (struct pd_extent){ PD_FROM_MEMORY, .size = bytes.size, .data = bytes.data });
}

static void put_zeros(struct layout *layout, uint64_t size)
{
	put(layout, (struct pd_extent){ PD_ZEROS, .size = size });
}

static void copy_up_to(struct layout *layout, uint64_t end)
{
	put(layout, (struct pd_extent){ PD_FROM_INPUT, .size = end - layout->read,
					.offset = layout->read });
	layout->read = end;
}

/*
 * Pads the output for a section. A header can claim any alignment, so no more is given than the
 * section's old offset had, and none that is larger than the file.
 */
static void align_for(struct layout *layout, const struct pd_new_section *section)
{
	const uint64_t bits = PD_MAX(section->header.sh_addralign, 1) | section->header.sh_offset;
	const uint64_t alignment = bits & -bits;
	if (alignment <= layout->elf->image.size)
		put_zeros(layout, -layout->rewrite->size % alignment);
}

static void put_section(struct layout *layout, uint32_t id)
{
	struct pd_new_section *section = section_of(layout, id);
	const struct pd_extent old = { PD_FROM_INPUT, .size = section->header.sh_size,
				       .offset = section->header.sh_offset };
	section->header.sh_offset = layout->rewrite->size;
	layout->is_placed[id] = true;
	if (section->edit == PD_KEPT)
		put(layout, old);
	for (size_t i = 0; i < section->contents.count; i++)
		put_memory(layout, section->contents.items[i]);
}

/*
 * Whether new contents fit at the piece's offset. They may grow into zeros that follow it, as an
 * earlier edit leaves them when it shrinks a section.
 */
static bool fits_in_place(struct layout *layout, size_t index)
{
	const struct piece *piece = &layout->pieces.items[index];
	const uint64_t end = piece->offset + section_of(layout, piece->id)->header.sh_size;
	if (end <= piece->end)
		return true;
	return piece->id != TABLE && index + 1 < layout->pieces.count && end <= piece[1].offset &&
	       pd_is_zero_range(layout->elf, piece->end, piece[1].offset);
}

static void put_head(struct layout *layout, size_t tail)
{
	for (size_t i = 0; i < tail; i++) {
		const struct piece *piece = &layout->pieces.items[i];
		if (piece->id == FIXED || section_of(layout, piece->id)->edit == PD_KEPT) {
			copy_up_to(layout, piece->end);
			continue;
		}
		copy_up_to(layout, piece->offset);
		if (section_of(layout, piece->id)->edit == PD_REPLACED && fits_in_place(layout, i))
			put_section(layout, piece->id);
		layout->read = PD_MAX(piece->end, layout->rewrite->size);
		put_zeros(layout, layout->read - layout->rewrite->size);
	}
}

/* Appends a section with new contents, unless it has been placed already. */
static void append(struct layout *layout, uint32_t id)
{
	const struct pd_new_section *section = section_of(layout, id);
	if (section->edit != PD_REPLACED || layout->is_placed[id])
		return;
	align_for(layout, section);
	put_section(layout, id);
}

static void append_sections(struct layout *layout)
{
	for (uint32_t i = 1; i < layout->rewrite->sections.count; i++)
		append(layout, i);
}

static void put_tail(struct layout *layout, size_t tail)
{
	const struct pd_rewrite *rewrite = layout->rewrite;
	for (size_t i = tail; i < layout->pieces.count; i++) {
		const struct piece *piece = &layout->pieces.items[i];
		const bool is_unmoved = !rewrite->removes && rewrite->size == layout->read;
		/* A gap is dropped only if it is all zeros and the pieces are moving anyway. */
		if (is_unmoved || !pd_is_zero_range(layout->elf, layout->read, piece->offset))
			copy_up_to(layout, piece->offset);
		/* A section table that ended the file stays last. */
		if (piece->id == TABLE && piece->end == layout->elf->image.size)
			append_sections(layout);
		if (section_of(layout, piece->id)->edit != PD_REMOVED) {
			align_for(layout, section_of(layout, piece->id));
			put_section(layout, piece->id);
		}
		layout->read = piece->end;
	}
}

/* A section without bytes is no piece, but tools still expect its offset to be in the file. */
static void place_empty_sections(struct layout *layout, uint64_t tail_offset)
{
	pd_vec_each(old, &layout->elf->sections) {
		struct pd_new_section *section = &layout->rewrite->sections.items[old->index];
		if (old->index && section->edit == PD_KEPT && !is_loaded(layout->elf, old) &&
		    !pd_elf_stored(layout->elf, old).size && old->offset > tail_offset)
			section->header.sh_offset = tail_offset;
	}
}

struct pd_error *pd_rewrite_place(struct pd_rewrite *rewrite, struct pd_bytes header,
				  struct pd_bytes table, uint64_t *table_offset)
{
	const struct pd_elf *elf = rewrite->elf;
	PD_SCOPED(layout) layout = {
		.rewrite = rewrite,
		.elf = elf,
		.table = { .header = { .sh_size = table.size, .sh_addralign = elf->is_32 ? 4 : 8 },
			   .contents = { &table, 1 },
			   .edit = PD_REPLACED },
		.is_placed = pd_alloc_array(rewrite->sections.count, sizeof(bool)),
		.read = header.size,
	};
	if (!layout.is_placed)
		return pd_no_memory();
	PD_TRY(find_pieces(&layout, header.size));
	const size_t tail = find_tail(&layout);

	put_memory(&layout, header);
	put_head(&layout, tail);
	if (tail < layout.pieces.count)
		place_empty_sections(&layout, rewrite->removes ? layout.read
							       : layout.pieces.items[tail].offset);
	put_tail(&layout, tail);
	if (!pd_is_zero_range(elf, layout.read, elf->image.size)) {
		rewrite->appended.size = elf->image.size - layout.read;
		rewrite->appended.has_moved = rewrite->size != layout.read;
	}
	copy_up_to(&layout, elf->image.size);
	append_sections(&layout);
	append(&layout, TABLE);
	if (layout.failed)
		return pd_no_memory();

	*table_offset = layout.table.header.sh_offset;
	return NULL;
}
