#include "object/elf/writer/archive.h"

#include <ar.h>
#include <inttypes.h>
#include <stdio.h>

/* An index of symbols is a number, then entries that each hold the offset of a member's header. */
struct index_format {
	const char *name;
	uint32_t width; /* of a number, in bytes */
	/*
	 * Little-endian; the first number counts bytes; an entry is a name's offset and the
	 * member's.
	 */
	bool is_bsd;
};

static const struct index_format index_formats[] = {
	{ "/SYM64/", 8, false },
	{ "/", 4, false },
	{ "__.SYMDEF_64", 8, true },
	{ "__.SYMDEF", 4, true },
};

static bool put(struct pd_archive_rewrite *archive, struct pd_extent extent)
{
	archive->whole.size += extent.size;
	return !extent.size || pd_vec_push(&archive->whole.extents, extent);
}

/* Returns the copy, or NULL when memory runs out. */
static uint8_t *put_copy(struct pd_archive_rewrite *archive, struct pd_bytes bytes)
{
	const uint8_t *copy = pd_arena_copy(&archive->whole.arena, bytes).data;
	const struct pd_extent extent = { PD_FROM_MEMORY, bytes.size, .data = copy };
	return copy && put(archive, extent) ? (uint8_t *)copy : NULL;
}

static bool copy_up_to(struct pd_archive_rewrite *archive, uint64_t end)
{
	const struct pd_extent extent = { PD_FROM_INPUT, end - archive->read,
					  .offset = archive->read };
	archive->read = end;
	return put(archive, extent);
}

static uint64_t offset_of(const struct pd_input *input, struct pd_bytes part)
{
	return (uint64_t)(part.data - input->image.data);
}

/* The index comes before the members, so it is copied now and its offsets are changed last. */
static bool put_index(struct pd_archive_rewrite *archive, const struct pd_input *input)
{
	archive->old_index = input->index;
	if (!input->index.size)
		return true;
	if (!copy_up_to(archive, offset_of(input, input->index)))
		return false;
	archive->read += input->index.size;
	archive->new_index = put_copy(archive, input->index);
	return archive->new_index;
}

static struct pd_error *too_large(const struct pd_input *input)
{
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: the result would be too large for this kind of archive; edit the objects before they are archived",
		input->path);
}

struct pd_error *pd_archive_replace(struct pd_archive_rewrite *archive,
				    const struct pd_input *input, const struct pd_rewrite *member)
{
	if (!member->changes)
		return NULL;
	if (!archive->whole.changes && !put_index(archive, input))
		return pd_no_memory();
	archive->whole.changes = true;

	/* BSD ar puts a name between the header and the contents, and counts it in the size. */
	struct ar_hdr header;
	memcpy(&header, input->image.data + input->member_offset, sizeof(header));
	const uint64_t start = offset_of(input, member->elf->image);
	const uint64_t size = start - input->member_offset - sizeof(header) + member->size;
	char digits[sizeof(header.ar_size) + 1];
	if (snprintf(digits, sizeof(digits), "%-10" PRIu64, size) != sizeof(header.ar_size))
		return too_large(input);
	memcpy(header.ar_size, digits, sizeof(header.ar_size));

	bool is_done = copy_up_to(archive, input->member_offset) &&
		       put_copy(archive, (struct pd_bytes){ (uint8_t *)&header, sizeof(header) });
	archive->read += sizeof(header);
	is_done = is_done && copy_up_to(archive, start);
	pd_vec_each(extent, &member->extents) {
		struct pd_extent moved = *extent;
		moved.offset += start;
		if (extent->source == PD_FROM_MEMORY)
			is_done = is_done && put_copy(archive, (struct pd_bytes){ extent->data,
										  extent->size });
		else
			is_done = is_done && put(archive, moved);
	}
	archive->read = PD_MIN(input->offset, input->image.size);
	is_done = is_done && (size % 2 == 0 || put_copy(archive, pd_bytes_of("\n"))) &&
		  pd_vec_push(&archive->shifts,
			      (struct pd_archive_shift){ archive->read, archive->whole.size });
	return is_done ? NULL : pd_no_memory();
}

/* How far byte number `byte` of a number is shifted, in the index's byte order. */
static uint32_t bits_below(const struct index_format *format, uint32_t byte)
{
	return 8 * (format->is_bsd ? byte : format->width - 1 - byte);
}

static uint64_t load(const struct index_format *format, const uint8_t *bytes)
{
	uint64_t number = 0;
	for (uint32_t i = 0; i < format->width; i++)
		number |= (uint64_t)bytes[i] << bits_below(format, i);
	return number;
}

/* Gives each entry of the index of symbols the new offset of its member. */
static struct pd_error *update_index(struct pd_archive_rewrite *archive,
				     const struct pd_input *input)
{
	const struct index_format *format = index_formats;
	while (!pd_bytes_starts(input->index_name, format->name))
		format++;
	const size_t width = format->width, entry_size = format->is_bsd ? 2 * width : width;
	const bool has_count =
		archive->old_index.data == input->index.data && input->index.size >= width;
	const uint64_t count =
		has_count ? load(format, input->index.data) / (format->is_bsd ? entry_size : 1) : 0;
	if (!has_count || count > (input->index.size - width) / entry_size)
		return pd_error_create(PD_ERROR_MALFORMED,
				       "%s: the index of symbols is damaged; renew it with ranlib",
				       input->path);
	for (uint64_t entry = 1; entry <= count; entry++) {
		uint8_t *field = archive->new_index + entry * entry_size;
		uint64_t offset = load(format, field);
		const size_t below = pd_vec_count_up_to(&archive->shifts, offset);
		if (below)
			offset += archive->shifts.items[below - 1].to -
				  archive->shifts.items[below - 1].from;
		if (width == 4 && offset > UINT32_MAX)
			return too_large(input);
		for (uint32_t i = 0; i < width; i++)
			field[i] = (uint8_t)(offset >> bits_below(format, i));
	}
	return NULL;
}

struct pd_error *pd_archive_lay_out(struct pd_archive_rewrite *archive,
				    const struct pd_input *input)
{
	if (!copy_up_to(archive, input->image.size))
		return pd_no_memory();
	return archive->whole.changes && input->index.size ? update_index(archive, input) : NULL;
}

void pd_archive_rewrite_deinit(struct pd_archive_rewrite *archive)
{
	pd_rewrite_deinit(&archive->whole);
	pd_vec_free(&archive->shifts);
}
